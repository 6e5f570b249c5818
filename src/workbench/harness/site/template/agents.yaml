# Where the agents are. Their ids come from their cards.
#
#   - start: my_agent.py:my_agent    # the harness starts and stops it
#   - url: http://127.0.0.1:8101     # it runs by itself
#     token_env: MY_AGENT_TOKEN      # the variable that holds its token
agents:
  - name: hello
    start: workbench.harness.demo.hello:hello
  - name: quality
    start: workbench.harness.demo.quality:quality
  - name: standards
    start: workbench.harness.demo.standards:standards
  - name: orchestrator
    start: workbench.harness.demo.orchestrator:orchestrator
    timeout_s: 120
