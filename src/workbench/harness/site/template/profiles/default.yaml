profile_id: default
version: 2
description: Agents may advise. A deposit or a change to metadata needs a person's approval.
actions_requiring_approval: [deposit, metadata_write]
# With false, an agent may cite a source of which this site has no copy, unchecked.
refuse_unresolved_evidence: true
# An agent runs only if it is listed here, with the action class that it declares.
agents:
  example.hello: advise
  advisor.quality: advise
  advisor.standards: advise
  orchestrator.stub: advise
