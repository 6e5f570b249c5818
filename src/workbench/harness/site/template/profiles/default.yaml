profile_id: default
version: 2
description: Agents may advise. A deposit or a change to metadata needs a person's approval.
actions_requiring_approval: [deposit, metadata_write]
# An agent runs only if it is listed here, with the action class that it declares.
agents:
  example.hello: advise
  advisor.quality: advise
  advisor.standards: advise
  orchestrator.stub: advise
