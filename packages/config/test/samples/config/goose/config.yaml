GOOSE_MODEL: some-model
extensions:
  developer: { type: builtin, name: developer, enabled: true }
  notes:
    type: stdio
    enabled: false
    cmd: notes
    args: [--region, $REGION]
    envs: { MODE: fast, NODE_OPTIONS: --inspect }
    env_keys: [API_TOKEN]
    timeout: 300
    available_tools: []
  maps:
    type: streamable_http
    uri: https://maps.example.com/${ZONE}/$REGION
    envs: { ZONE: north }
    env_keys: [API_TOKEN]
    headers: { Authorization: Bearer $API_TOKEN }
    available_tools: [route]
  vault: { cmd: vault, args: [], env_keys: [IN_KEYRING] }
