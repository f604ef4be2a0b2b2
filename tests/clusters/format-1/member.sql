PRAGMA application_id = 1279611730;
PRAGMA user_version = 1;
CREATE TABLE facts (name TEXT PRIMARY KEY, record TEXT NOT NULL) STRICT;
CREATE TABLE live (id BLOB PRIMARY KEY, record TEXT NOT NULL) STRICT, WITHOUT ROWID;
CREATE TABLE ended (
    id BLOB NOT NULL,
    ended_at INTEGER NOT NULL,
    state TEXT NOT NULL,
    owner TEXT NOT NULL,
    key TEXT,
    record TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX ended_by_id ON ended (id, ended_at);
CREATE INDEX ended_by_key ON ended (key, owner) WHERE key IS NOT NULL;
CREATE TABLE events (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, record TEXT NOT NULL) STRICT;
CREATE TABLE usage (
    hour INTEGER NOT NULL,
    owner TEXT NOT NULL,
    held_s REAL NOT NULL,
    idle_s REAL NOT NULL,
    PRIMARY KEY (hour, owner)
) STRICT, WITHOUT ROWID;
INSERT INTO facts VALUES ('identity', '{"name":"a","simulated":true,"secret":[90,51,182,23,110,7,82,228,254,115,91,145,146,9,98,143,62,222,74,112,250,249,175,56,45,162,95,98,19,193,57,51]}');
INSERT INTO facts VALUES ('settings', '{"mode":null,"maintenance":null,"cordons":{},"faults":{},"checks":[],"missing":{}}');
INSERT INTO facts VALUES ('boot', '"an earlier one"');
INSERT INTO facts VALUES ('clocks', '{"uptime":1845588290,"wall":"2026-12-26T08:55:13.336946Z"}');
INSERT INTO facts VALUES ('machine', '{"simulated":true,"driver_version":null,"cuda_version":null,"devices":[{"index":0,"uuid":"GPU-0d32555c-d7c8-556a-8016-e0e73c0069e3","name":"H100","pci_bus_id":null,"compute_capability":null,"multiprocessors":null,"clock_mhz":null,"memory_mib":1000,"may_time_out":false,"numa_node":null,"cpus":null,"mig":null,"pcie_generation":null,"host_nvlinks":0,"attributes":{}},{"index":1,"uuid":"GPU-bcb56b80-dfcf-5304-9231-d1e0c449e09f","name":"H100","pci_bus_id":null,"compute_capability":null,"multiprocessors":null,"clock_mhz":null,"memory_mib":1000,"may_time_out":false,"numa_node":null,"cpus":null,"mig":null,"pcie_generation":null,"host_nvlinks":0,"attributes":{}}],"links":[["X","NV4"],["NV4","X"]],"access":[[false,true],[true,false]],"nics":[],"nic_links":[[],[]],"warnings":[]}');
INSERT INTO facts VALUES ('fence', '3');
INSERT INTO live VALUES (X'01A2B18FAF5E753589CB76D50AFBF2EB', '{"id":"01a2b18f-af5e-7535-89cb-76d50afbf2eb","owner":"anonymous","terms":{"demand":{"count":1,"model":"H100","connectivity":"any"},"ttl_s":600,"labels":{"run":"7"},"part":{"confirmed":{"members":[{"machine":"a","url":"http://127.181.154.26:7460"},{"machine":"b","url":"http://127.240.31.105:7460"}],"token_hash":"6036e73f2b293972bbd154779a2347f863a55ecb169d07a9ef9e38eb3e9d7f86","master_port":20002}}},"created_at":"2026-12-26T08:55:13.510551Z","arrival":1,"state":"active","revision":1,"renew_by":2445772844,"grant":{"fence":2,"at":{"uptime":1845772844,"wall":"2026-12-26T08:55:13.521514Z"},"devices":[{"uuid":"GPU-0d32555c-d7c8-556a-8016-e0e73c0069e3","name":"H100"}],"placement":{"ring_gb_per_s":null,"numa_nodes":[],"cpus":null,"nics":[],"reason":"Chosen for the lowest index.","exact":true},"gpus":1.0}}');
INSERT INTO live VALUES (X'01A2B18FAF7F7290A3BE2A3063FAA6D8', '{"id":"01a2b18f-af7f-7290-a3be-2a3063faa6d8","owner":"anonymous","terms":{"demand":{"count":1,"model":"H100","connectivity":"any"},"ttl_s":7200,"max_duration_s":7200,"queue":true,"priority":5,"holder":"naïve 作业","part":{"hold":{"term":5,"serial":4}}},"created_at":"2026-12-26T08:55:13.545633Z","arrival":1,"state":"active","revision":1,"renew_by":1855796965,"grant":{"fence":3,"at":{"uptime":1845796965,"wall":"2026-12-26T08:55:13.545633Z"},"devices":[{"uuid":"GPU-bcb56b80-dfcf-5304-9231-d1e0c449e09f","name":"H100"}],"placement":{"ring_gb_per_s":null,"numa_nodes":[],"cpus":null,"nics":[],"reason":"The only available device that fits.","exact":true},"gpus":1.0}}');
INSERT INTO ended VALUES (X'01A2B18FAF247407AFCAE5FF355F3D3A', 1798275313474317, 'released', 'anonymous', NULL, '{"id":"01a2b18f-af24-7407-afca-e5ff355f3d3a","owner":"anonymous","terms":{"demand":{"count":1,"model":"H100","connectivity":"any"},"ttl_s":3600,"part":{"confirmed":{"members":[{"machine":"a","url":"http://127.181.154.26:7460"},{"machine":"b","url":"http://127.240.31.105:7460"}],"token_hash":"593a55409c89fcb62a1ef456c98d8ba9cf9aae29b51aa5427dde4e00f1bd066a","master_port":20001}}},"created_at":"2026-12-26T08:55:13.4533Z","arrival":1,"state":"released","revision":2,"renew_by":5445716225,"grant":{"fence":1,"at":{"uptime":1845716225,"wall":"2026-12-26T08:55:13.464897Z"},"devices":[{"uuid":"GPU-0d32555c-d7c8-556a-8016-e0e73c0069e3","name":"H100"}],"placement":{"ring_gb_per_s":null,"numa_nodes":[],"cpus":null,"nics":[],"reason":"Chosen for the lowest index.","exact":true},"gpus":1.0},"ending":{"at":"2026-12-26T08:55:13.474317Z","reason":"released by its holder","held":{"secs":0,"nanos":9422000}}}');
INSERT INTO events VALUES (1, 1798275313338288, '{"id":1,"at":"2026-12-26T08:55:13.338288Z","kind":"driver_up","lease_id":null,"state":null,"owner":null,"holder":null,"devices":[],"by":null,"detail":"The driver answers."}');
INSERT INTO events VALUES (2, 1798275313453300, '{"id":2,"at":"2026-12-26T08:55:13.4533Z","kind":"lease_granted","lease_id":"01a2b18f-af24-7407-afca-e5ff355f3d3a","state":"active","owner":"anonymous","holder":null,"devices":["GPU-0d32555c-d7c8-556a-8016-e0e73c0069e3"],"by":null,"detail":null}');
INSERT INTO events VALUES (3, 1798275313464897, '{"id":3,"at":"2026-12-26T08:55:13.464897Z","kind":"lease_renewed","lease_id":"01a2b18f-af24-7407-afca-e5ff355f3d3a","state":"active","owner":"anonymous","holder":null,"devices":["GPU-0d32555c-d7c8-556a-8016-e0e73c0069e3"],"by":null,"detail":null}');
INSERT INTO events VALUES (4, 1798275313474317, '{"id":4,"at":"2026-12-26T08:55:13.474317Z","kind":"lease_ended","lease_id":"01a2b18f-af24-7407-afca-e5ff355f3d3a","state":"released","owner":"anonymous","holder":null,"devices":["GPU-0d32555c-d7c8-556a-8016-e0e73c0069e3"],"by":null,"detail":"released by its holder"}');
INSERT INTO events VALUES (5, 1798275313510551, '{"id":5,"at":"2026-12-26T08:55:13.510551Z","kind":"lease_granted","lease_id":"01a2b18f-af5e-7535-89cb-76d50afbf2eb","state":"active","owner":"anonymous","holder":null,"devices":["GPU-0d32555c-d7c8-556a-8016-e0e73c0069e3"],"by":null,"detail":null}');
INSERT INTO events VALUES (6, 1798275313521514, '{"id":6,"at":"2026-12-26T08:55:13.521514Z","kind":"lease_renewed","lease_id":"01a2b18f-af5e-7535-89cb-76d50afbf2eb","state":"active","owner":"anonymous","holder":null,"devices":["GPU-0d32555c-d7c8-556a-8016-e0e73c0069e3"],"by":null,"detail":null}');
INSERT INTO events VALUES (7, 1798275313545633, '{"id":7,"at":"2026-12-26T08:55:13.545633Z","kind":"lease_granted","lease_id":"01a2b18f-af7f-7290-a3be-2a3063faa6d8","state":"active","owner":"anonymous","holder":"naïve 作业","devices":["GPU-bcb56b80-dfcf-5304-9231-d1e0c449e09f"],"by":null,"detail":null}');
INSERT INTO usage VALUES (499520, 'anonymous', 0.009422, 0.0);
