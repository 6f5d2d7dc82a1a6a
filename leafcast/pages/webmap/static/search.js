// Finds streets, sites and stations by name. The pieces of a street are found as one.
"use strict";

class MapSearch {
  static #MOST_FOUND = 8;
  static #LETTERS = { ß: "ss", ł: "l", ø: "o", đ: "d", æ: "ae", œ: "oe", ı: "i" }; // that Unicode does not take apart

  #layers;
  #known = new WeakMap(); // by a layer's labels, which a living page replaces

  /** `onfind` is called with the features of the chosen name. */
  constructor(element, layers, onfind) {
    this.#layers = layers;
    const [input, list] = element.children;
    const choice = ({ label, layer, indexes }) =>
      Object.assign(htmlElement("button", "", label), {
        type: "button",
        onclick: () => {
          list.hidden = true;
          input.blur(); // a phone's keyboard would hide the map
          onfind(indexes.map((index) => layer.feature(index)));
        },
      });
    input.oninput = () => {
      const wanted = MapSearch.folded(input.value.trim());
      const choices = this.#find(wanted).map(choice);
      list.replaceChildren(...(choices.length ? choices : [htmlElement("div", "", "Nothing found")]));
      list.hidden = !wanted;
    };
    element.onkeydown = (event) => {
      const [{ key, target }, stops] = [event, [input, ...list.querySelectorAll("button")]];
      const step = { ArrowDown: 1, ArrowUp: -1 }[key];
      if (key === "Enter" && target === input && !list.hidden) stops[1]?.click();
      if (key === "Escape") list.hidden = true;
      if (step) {
        event.preventDefault();
        stops[stops.indexOf(target) + step]?.focus();
      }
    };
    document.addEventListener("pointerdown", ({ target }) => {
      if (!element.contains(target)) list.hidden = true;
    });
  }

  /** For searches that mind neither case, accents nor apostrophes. */
  static folded(text) {
    const plain = text.normalize("NFKD").replace(/[\u0300-\u036f'’.]/g, "").toLowerCase();
    return plain.replace(/[ßłøđæœı]/g, (letter) => MapSearch.#LETTERS[letter]);
  }

  #find(wanted) {
    const words = wanted.split(/\s+/);
    const layers = this.#layers.filter((layer) => layer.isShown && layer.labels);
    const found = layers.flatMap((layer) => this.#names(layer)).filter(({ key }) => words.every((word) => key.includes(word)));
    const startsWord = (key, word) => ` ${key}`.includes(` ${word}`);
    const signs = (key) => [key.startsWith(wanted), ...[wanted, ...words].map((each) => startsWord(key, each))];
    for (const each of found) each.rank = each.key.length + 1000 * signs(each.key).filter((holds) => !holds).length;
    return found.sort((one, other) => one.rank - other.rank).slice(0, MapSearch.#MOST_FOUND);
  }

  #names(layer) {
    if (!this.#known.has(layer.labels)) {
      const names = new Map();
      layer.labels.forEach((label, index) => {
        if (label && !names.has(label)) names.set(label, { label, layer, key: MapSearch.folded(label), indexes: [] });
        names.get(label)?.indexes.push(index);
      });
      this.#known.set(layer.labels, [...names.values()]);
    }
    return this.#known.get(layer.labels);
  }
}
