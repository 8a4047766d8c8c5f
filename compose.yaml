# HDL_GATEWAY_PROJECT is the folder to work on. docs/docker.md has the other settings.

x-build: &build
  context: .
  args:
    BASE_IMAGE: ${HDL_GATEWAY_BASE_IMAGE:-debian:13-slim}

x-project: &project
  type: bind
  source: ${HDL_GATEWAY_PROJECT:-./vhdl_example}
  target: /workspace
  # With any option here, Compose 2 refuses a misspelt folder in place of creating it.
  # docker-compose 1.29 does not know `create_host_path`.
  bind:
    propagation: rprivate

x-vunit-settings: &vunit-settings
  VUNIT_MCP_PROJECT_DIR: ${VUNIT_MCP_PROJECT_DIR:-}
  VUNIT_MCP_RUN_SCRIPT: ${VUNIT_MCP_RUN_SCRIPT:-}
  VUNIT_MCP_OUTPUT_DIR: ${VUNIT_MCP_OUTPUT_DIR:-}
  VUNIT_MCP_TIMEOUT: ${VUNIT_MCP_TIMEOUT:-}
  VUNIT_MCP_EXTRA_ARGS: ${VUNIT_MCP_EXTRA_ARGS:-}
  VUNIT_MCP_FINGERPRINT_EXCLUDE: ${VUNIT_MCP_FINGERPRINT_EXCLUDE:-}
  VUNIT_MCP_CLUSTER: ${VUNIT_MCP_CLUSTER:-}
  VUNIT_MCP_WATCH: ${VUNIT_MCP_WATCH:-}
  VUNIT_MCP_UNGUARDED_RERUNS: ${VUNIT_MCP_UNGUARDED_RERUNS:-}
  # A virtual environment in the project was made for the host, and does not run here.
  VUNIT_MCP_PYTHON: ${VUNIT_MCP_PYTHON:-/opt/venv/bin/python3}

x-service: &service
  image: hdl-gateway:local
  read_only: true
  tmpfs: ["/tmp:exec,mode=1777"]
  volumes: [*project]
  cap_drop: [ALL]
  # Only for the entry point, which becomes the project's owner and then gives these up too.
  cap_add: [SETUID, SETGID, SETPCAP]
  security_opt: ["no-new-privileges:true"]
  pids_limit: 4096

x-health: &health
  interval: 1s
  timeout: 5s
  retries: 5
  start_period: 60s

services:
  emulator:
    <<: *service
    # Of the services that start together, only the first builds; else an image is left dangling.
    build: *build
    command:
      [emulate, --stay, --bind, 0.0.0.0, -vccport, "5678", -vccfile, /tmp,
       -do, "if {[file exists run.do]} {do run.do}"]
    environment:
      HDL_GATEWAY_RECORDING_LIMIT_MB: ${HDL_GATEWAY_RECORDING_LIMIT_MB:-}
    # VCC has no authentication.
    networks: [private]
    healthcheck:
      <<: *health
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/5678"]

  gateway:
    <<: *service
    command: [serve, --http, --host, 0.0.0.0]
    depends_on: [emulator]
    environment:
      <<: *vunit-settings
      HDL_GATEWAY_PORT: ${HDL_GATEWAY_PORT:-8765}
      HDL_GATEWAY_TOKEN: ${HDL_GATEWAY_TOKEN:-}
      HDL_GATEWAY_ALLOWED_HOSTS: gateway,${HDL_GATEWAY_ALLOWED_HOSTS:-}
      HDL_GATEWAY_COMMAND: docker compose exec gateway hdl-gateway
      VCC_TARGETS: ${VCC_TARGETS:-emulator=emulator:5678}
      VCC_CMD_TIMEOUT_S: ${VCC_CMD_TIMEOUT_S:-}
      VCC_CLIENT_NAME: ${VCC_CLIENT_NAME:-}
    ports: ["127.0.0.1:${HDL_GATEWAY_PORT:-8765}:${HDL_GATEWAY_PORT:-8765}"]
    volumes: [*project, "state:/state"]
    networks: [default, private]
    extra_hosts: ["host.docker.internal:host-gateway"]
    healthcheck:
      <<: *health
      test:
        - CMD
        - bash
        - -c
        - >-
          exec 3<>/dev/tcp/127.0.0.1/$$HDL_GATEWAY_PORT &&
          printf 'GET /health HTTP/1.0\r\n\r\n' >&3 && read -r _ status _ <&3 && [ $$status = 200 ]

  vunit:
    <<: *service
    build: *build
    profiles: [vunit]
    entrypoint: [hdl-gateway, test]
    command: []
    environment: *vunit-settings
    networks: [private]

  # Dask runs whatever it is sent, so these two publish no port and join no other network.
  scheduler:
    <<: *service
    profiles: [cluster]
    command: [cluster, scheduler, --host, scheduler]
    networks: [private]
    healthcheck:
      <<: *health
      # Port 8786 is listening. Dask would log each connection that only probes it.
      test: [CMD, grep, -q, ":2252 00000000:0000 0A", /proc/net/tcp]

  worker:
    <<: *service
    profiles: [cluster]
    command: [cluster, worker, "tcp://scheduler:8786"]
    depends_on: [scheduler]
    networks: [private]
    deploy:
      replicas: ${HDL_GATEWAY_WORKERS:-2}

networks:
  private:
    internal: true
    # The host gets no address on it, or each of its users could reach the emulator and Dask.
    driver_opts:
      com.docker.network.bridge.inhibit_ipv4: "true"

volumes:
  # The generated token, so that it outlasts the container.
  state: {}
