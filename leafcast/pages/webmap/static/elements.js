// Elements whose strings stay text, never markup.
"use strict";

function htmlElement(tag, className, ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children.filter(Boolean));
  return element;
}

function svgElement(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** A shape in its colour, to stand before text. */
function markElement(shape, colour) {
  const mark = htmlElement("span", `webmap-mark ${shape}${colour === "#ffffff" ? " hollow" : ""}`);
  mark.style.backgroundColor = colour;
  return mark;
}

function circlePath([x, y], radius) {
  return `M${x - radius} ${y}a${radius} ${radius} 0 1 0 ${2 * radius} 0a${radius} ${radius} 0 1 0 ${-2 * radius} 0`;
}
