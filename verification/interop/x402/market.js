// What the scripts share. The token sits at its Base Sepolia address, which the official client knows.
import { once } from "node:events";
import { createWalletClient, http, publicActions } from "viem";
import { baseSepolia } from "viem/chains";

export const network = `eip155:${baseSepolia.id}`;
export const usdc = "0x036CbD53842c5426634e7929541eC2318f3dCF7e";
export const tokenDomain = { name: "USDC", version: "2" };
export const price = "10000";

export function wallet(rpc, account) {
  const chain = { id: baseSepolia.id, name: "local", nativeCurrency: baseSepolia.nativeCurrency, rpcUrls: { default: { http: [rpc] } } };
  return createWalletClient({ account, chain, transport: http(rpc), pollingInterval: 20, ccipRead: false }).extend(publicActions);
}

export async function serve(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

// ready prints the one line that the test waits for. The script then lives as long as its standard input.
export function ready(facts) {
  process.stdin.on("end", () => process.exit()).resume();
  console.log(JSON.stringify(facts));
}
