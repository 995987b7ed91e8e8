// Writes the creation bytecode that the Go package embeds, one NAME.bin per contract.
import { readFileSync, writeFileSync } from "node:fs";
import solc from "solc";

const names = ["TestUSDC", "OddToken", "StandInRegistry"];

const input = {
  language: "Solidity",
  sources: Object.fromEntries(names.map((name) => [`${name}.sol`, { content: readFileSync(`${name}.sol`, "utf8") }])),
  settings: {
    evmVersion: "cancun",
    optimizer: { enabled: true, runs: 200 },
    metadata: { appendCBOR: false },
    outputSelection: { "*": { "*": ["evm.bytecode.object"] } },
  },
};

function readImport(path) {
  return { contents: readFileSync(path.startsWith("@") ? `node_modules/${path}` : path, "utf8") };
}

const output = JSON.parse(solc.compile(JSON.stringify(input), { import: readImport }));
const problems = output.errors ?? [];
for (const problem of problems) console.error(problem.formattedMessage);
if (problems.some((problem) => problem.severity === "error")) process.exit(1);

for (const name of names) {
  writeFileSync(`${name}.bin`, `${output.contracts[`${name}.sol`][name].evm.bytecode.object}\n`);
}
