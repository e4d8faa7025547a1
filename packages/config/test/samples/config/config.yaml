mcpServers:
  - name: sqlite
    command: uvx
    args: [sqlite-server, shop.db]
