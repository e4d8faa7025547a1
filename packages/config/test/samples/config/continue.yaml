name: Mine
version: 1.0.0
schema: v1
mcpServers:
  - name: issues
    type: streamable-http
    url: https://issues.example.com/mcp
    apiKey: ${{ secrets.API_TOKEN }}
    connectionTimeout: 5000
    requestOptions:
      verifySsl: false
      headers: { X-Team: "${REGION}" }
  - uses: someone/search
