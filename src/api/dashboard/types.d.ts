// The parts of the API's replies that the dashboard reads. /openapi.json has the whole.

interface Order {
  reason: string | null;
  by: string;
}

interface Warning {
  code: string;
  detail: string;
}

interface Machine {
  name: string;
  simulated: boolean;
  clustered: boolean;
  version: string;
  driver_version: string | null;
  cuda_version: string | null;
  queue_length: number;
  mode: string;
  warnings: Warning[];
}

interface Party {
  owner: string;
  holder: string | null;
}

interface DeviceLease extends Party {
  id: string;
  share_mib: number | null;
}

interface Process {
  pid: number;
  user: string | null;
  command: string | null;
  memory_mib: number | null;
  graphics: boolean;
  foreign: boolean;
}

interface Reading {
  sampled_at: string;
  memory_used_mib: number | null;
  utilization_percent: number | null;
}

interface DeviceUsage extends Reading {
  temperature_c: number | null;
  power_w: number | null;
  processes: Process[];
}

interface DeviceId {
  index: number;
  uuid: string;
}

interface Device extends DeviceId {
  machine: string;
  name: string | null;
  memory_mib: number | null;
  may_time_out: boolean;
  numa_node: number | null;
  mig: { profile: string } | null;
  available: boolean;
  reserved: boolean;
  state: string;
  leases: DeviceLease[];
  last_lease: DeviceLease | null;
  health: { status: string; reason: string | null };
  cordon: Order | null;
  usage: DeviceUsage | null;
  warnings: Warning[];
}

interface Lease extends Party {
  id: string;
  state: string;
  request: { count: number; devices?: string[]; model?: string; share_mib?: number; mig?: string; priority?: number };
  devices: { index: number | null; uuid: string }[];
  ttl_s: number;
  expires_in_s: number | null;
  ends_by: string | null;
  idle_s: number | null;
  created_at: string;
  granted_at: string | null;
  preempt_at: string | null;
  ended_at: string | null;
  queue: { position: number; reason: string; starts_by: string | null } | null;
}

interface ClusterMachine {
  name: string;
  url: string;
  labels: Record<string, string>;
  reachable: boolean;
  trouble: string | null;
  coordinator: boolean;
}

interface ClusterLease extends Pick<Lease, "id" | "owner" | "holder" | "request" | "created_at" | "granted_at" | "queue"> {
  machines: number;
  members: { machine: string; reachable: boolean }[];
}

interface Cluster {
  machines: ClusterMachine[];
  warnings: Warning[];
  devices: Device[];
  leases: ClusterLease[];
}

interface PeerMatrix {
  devices: DeviceId[];
  access: boolean[][];
  links: (string | null)[][];
  gb_per_s: (number | null)[][];
  checks: ({ status: string; gb_per_s: number | null } | null)[][];
}

interface PlacementPreview {
  devices: DeviceId[];
  placement: { reason: string; cpus: string | null; nics: string[] };
}

interface OwnerUsage {
  owner: string;
  gpu_hours: number;
  idle_gpu_hours: number;
}
