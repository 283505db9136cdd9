import load, { hydrate } from "./app.js";

await load({ module_or_path: new URL("app.wasm", import.meta.url) });
hydrate();
