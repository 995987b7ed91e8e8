// The official client. The argument is JSON: a throwaway key, a URL, a body if it is to POST, and how many
// calls to make from how many clients, after how many to warm up. It ends with an error unless all are paid.
import { ExactEvmScheme } from "@x402/evm/exact/client";
import { decodePaymentResponseHeader, wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { privateKeyToAccount } from "viem/accounts";
import { network } from "./market.js";

const { key, url, body, calls, clients, warmup = 0 } = JSON.parse(process.argv[2]);
const paidFetch = wrapFetchWithPayment(fetch, new x402Client().register(network, new ExactEvmScheme(privateKeyToAccount(key))));
let reply;

async function buy() {
  const response = await paidFetch(url, body ? { method: "POST", body } : {});
  reply = await response.text();
  const result = response.headers.get("payment-response");
  if (!response.ok || !result || !decodePaymentResponseHeader(result).success) {
    throw new Error(`HTTP ${response.status}: ${reply} ${atob(result ?? response.headers.get("payment-required") ?? "")}`);
  }
}

async function buyMany(left) {
  const started = performance.now();
  await Promise.all(
    Array.from({ length: clients }, async () => {
      while (left-- > 0) await buy();
    }),
  );
  return (performance.now() - started) / 1000;
}

await buyMany(warmup);
console.log(JSON.stringify({ seconds: await buyMany(calls), reply }));
