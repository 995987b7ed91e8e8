// The official facilitator, for one settlement at a time. Arguments: the chain's URL and a throwaway gas key.
import { createServer } from "node:http";
import { x402Facilitator } from "@x402/core/facilitator";
import { toFacilitatorEvmSigner } from "@x402/evm";
import { ExactEvmScheme } from "@x402/evm/exact/facilitator";
import express from "express";
import { privateKeyToAccount } from "viem/accounts";
import { network, ready, serve, wallet } from "./market.js";

const [rpc, key] = process.argv.slice(2);
const account = privateKeyToAccount(key);
const official = new x402Facilitator().register(network, new ExactEvmScheme(toFacilitatorEvmSigner({ ...wallet(rpc, account), address: account.address })));

const app = express()
  .use(express.json())
  .get("/supported", (_, response) => response.json(official.getSupported()))
  .post("/verify", async ({ body }, response) => response.json(await official.verify(body.paymentPayload, body.paymentRequirements)))
  .post("/settle", async ({ body }, response) => response.json(await official.settle(body.paymentPayload, body.paymentRequirements)));
ready({ url: await serve(createServer(app)) });
