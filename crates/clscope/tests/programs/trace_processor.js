// Runs Perfetto's trace processor, which is built as a web worker, between stdin and stdout.
// The argument is the folder with `engine_bundle.js`.
const fs = require("node:fs");
const path = require("node:path");
const vm = require("node:vm");

const folder = process.argv[2];
const read = (name) => fs.readFileSync(path.join(folder, path.basename(name)));
const worker = {
  WorkerGlobalScope: class {},
  location: { href: "worker:engine_bundle.js" },
  XMLHttpRequest: class {
    open(_method, name) {
      this.response = read(name);
    }
    send() {}
  },
  console: new console.Console(process.stderr),
  ...{ crypto: require("node:crypto").webcrypto, performance, setTimeout, TextDecoder, Uint8Array },
};
worker.self = worker;
vm.runInNewContext(read("engine_bundle.js").toString(), worker);

const port = { postMessage: (reply) => process.stdout.write(reply) };
worker.onmessage({ data: port });
// The worker finishes its start-up in a microtask.
setImmediate(() => port.onmessage({ data: fs.readFileSync(0) }));
