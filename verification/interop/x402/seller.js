// The official seller. Arguments: its facilitator's URL and its payee.
import { createServer } from "node:http";
import { HTTPFacilitatorClient, x402ResourceServer } from "@x402/core/server";
import { ExactEvmScheme } from "@x402/evm/exact/server";
import { paymentMiddleware } from "@x402/express";
import express from "express";
import { network, price, ready, serve, tokenDomain, usdc } from "./market.js";

const [url, payTo] = process.argv.slice(2);
const accepts = { scheme: "exact", network, payTo, price: { asset: usdc, amount: price, extra: tokenDomain } };
const resources = new x402ResourceServer(new HTTPFacilitatorClient({ url })).register(network, new ExactEvmScheme());

const app = express()
  .use(paymentMiddleware({ "GET /tide": { accepts }, "POST /echo": { accepts } }, resources))
  .get("/tide", (_, response) => response.json({ tide: "high" }))
  .post("/echo", express.text({ type: () => true }), ({ body }, response) => response.type("text").send(body));
ready({ url: await serve(createServer(app)) });
