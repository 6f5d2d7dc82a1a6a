// Builds the page's parts. Strings become text, never markup, so a node's name cannot be any.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((each) => each || each === 0));
  return element;
}

/** What has not changed stays, and with it the focus and any marked text. */
export function fill(element, ...children) {
  const fresh = [...make("div", {}, ...children).childNodes];
  fresh.forEach((child, i) => {
    const old = element.childNodes[i];
    if (!old) element.append(child);
    else if (!old.isEqualNode(child)) old.replaceWith(child);
  });
  while (element.childNodes.length > fresh.length) element.lastChild.remove();
}

/** Shows the element only while there is something to say. */
export function say(element, text) {
  fill(element, text);
  element.hidden = !text;
}

/** `bdi`, so that a name written from the right does not reorder its sentence. */
export const nodeLink = (name) =>
  make("a", { href: `#${encodeURIComponent(name)}` }, make("bdi", {}, name));
