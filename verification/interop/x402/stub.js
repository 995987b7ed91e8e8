// A stand-in for a seller, with no chain: it delivers for any new voucher, so that only the payer is timed.
// GET /stats counts the vouchers, and checks every fiftieth. The argument is its payee.
import { createServer } from "node:http";
import { authorizationTypes } from "@x402/evm";
import { isAddressEqual, verifyTypedData } from "viem";
import { network, price, ready, serve, tokenDomain, usdc } from "./market.js";

const payTo = process.argv[2];
const accepts = [{ scheme: "exact", network, amount: price, asset: usdc, payTo, maxTimeoutSeconds: 300, extra: tokenDomain }];
const domain = { ...tokenDomain, chainId: Number(network.split(":")[1]), verifyingContract: usdc };
const encode = (value) => btoa(JSON.stringify(value));
const seen = new Set();
const samples = [];

async function stats() {
  let bad = 0;
  for (const { signature, authorization: message } of samples) {
    const signed = await verifyTypedData({ address: message.from, domain, types: authorizationTypes, primaryType: "TransferWithAuthorization", message, signature });
    if (!signed || !isAddressEqual(message.to, payTo) || message.value !== price) bad++;
  }
  return { paid: seen.size, sampled: samples.length, bad };
}

const url = await serve(
  createServer(async (request, response) => {
    const answer = (status, body, headers) => response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
    if (request.resume().url === "/stats") return answer(200, await stats());

    const header = request.headers["payment-signature"];
    const payload = header && JSON.parse(atob(header)).payload;
    if (!payload || seen.has(payload.authorization.nonce)) {
      return answer(402, {}, { "payment-required": encode({ x402Version: 2, resource: { url: url + request.url }, accepts }) });
    }
    const { from, nonce } = payload.authorization;
    if (seen.add(nonce).size % 50 === 1) samples.push(payload);
    answer(200, { tide: "high" }, { "payment-response": encode({ success: true, transaction: nonce, network, payer: from }) });
  }),
);
ready({ url });
