// Runs a script on MicroPython with ulab, with the current folder as its file system.
import { readdirSync, readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [home, script] = process.argv.slice(2);
const { loadMicroPython } = await import(pathToFileURL(`${home}/micropython.mjs`));
const python = await loadMicroPython({ url: `${home}/micropython-ulab.wasm` });

function copy(folder) {
  for (const entry of readdirSync(`.${folder}`, { withFileTypes: true })) {
    const path = `${folder}/${entry.name}`;
    if (entry.isDirectory()) {
      python.FS.mkdir(path);
      copy(path);
    } else python.FS.writeFile(path, readFileSync(`.${path}`));
  }
}
copy("");
python.runPython(readFileSync(script, "utf8"));
