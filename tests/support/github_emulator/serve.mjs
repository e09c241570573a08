// Started by tests/support/github.py. emulate's command line needs Node 22, which Debian 12 lacks, so we call its API.
import { readFileSync } from "node:fs";
import { createEmulator } from "emulate";

const [seed, port, baseUrl] = process.argv.slice(2);
await createEmulator({
  service: "github",
  hostname: "127.0.0.1",
  port: Number(port),
  baseUrl,
  seed: JSON.parse(readFileSync(seed, "utf8")),
});
console.log("ready");
// Ends with the process that started it, however that ends.
process.stdin.on("end", () => process.exit()).resume();
