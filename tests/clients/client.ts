// The generated TypeScript client, against the server in LESSOR_URL.

import {
  Configuration,
  ConfigurationParameters,
  DevicesApi,
  LeasesApi,
  Problem,
  ProblemFromJSON,
  ResponseError,
} from "./lessor";

declare const process: { env: Record<string, string> };
declare function require(name: "assert"): { deepStrictEqual<T>(actual: T, expected: T): void };
const same = require("assert").deepStrictEqual;

function connect(more: ConfigurationParameters = {}): [DevicesApi, LeasesApi] {
  const { LESSOR_URL: basePath, LESSOR_TOKEN: accessToken } = process.env;
  const configuration = new Configuration({ basePath, accessToken, ...more });
  return [new DevicesApi(configuration), new LeasesApi(configuration)];
}

async function refusal(call: Promise<unknown>): Promise<Problem> {
  const error = await call.catch((error: unknown) => error);
  if (!(error instanceof ResponseError)) throw new Error(`no refusal: ${JSON.stringify(error)}`);
  return ProblemFromJSON(await error.response.json());
}

async function listsLeasesQueuesRenewsAndReleases(): Promise<void> {
  const [devices, leases] = connect();
  const [device] = (await devices.listDevices({ available: true })).devices;
  const held = await leases.createLease({ leaseRequest: { devices: [device.index] } });
  same([held.state, held.owner, held.env?.CUDA_VISIBLE_DEVICES], ["active", "tester", device.uuid]);

  const waiter = await leases.createLease({ leaseRequest: { devices: [device.uuid], queue: true } });
  same([waiter.state, waiter.queue?.position], ["queued", 1]);
  same((await leases.renewLease({ id: held.id, renewRequest: { ttlS: 7200 } })).ttlS, 7200);

  same((await leases.releaseLease({ id: held.id })).state, "released");
  const granted = await leases.getLease({ id: waiter.id, waitS: 60, state: "queued" });
  same(granted.devices[0].uuid, device.uuid);
  await leases.releaseLease({ id: waiter.id });

  const ended = await refusal(leases.renewLease({ id: waiter.id }));
  same([ended.status, ended.code, ended.leaseState], [410, "lease_ended", "released"]);
  const [stranger] = connect({ accessToken: undefined });
  same((await refusal(stranger.listDevices())).code, "unauthenticated");
}

async function survivesALaterRelease(): Promise<void> {
  const [devices, leases] = connect({
    async fetchApi(url, init) {
      const reply = await fetch(url, init);
      const text = (await reply.text()).replace(/"(state|code)":"\w+"/g, '"$1":"new","more":1');
      return new Response(text, { status: reply.status });
    },
  });
  same((await devices.listDevices()).devices[0].state, "new");
  const { id } = await leases.createLease();
  same((await leases.releaseLease({ id })).state, "new");
  same((await refusal(leases.renewLease({ id }))).code, "new");
}

listsLeasesQueuesRenewsAndReleases()
  .then(survivesALaterRelease)
  .then(() => console.log("The TypeScript client works."));
