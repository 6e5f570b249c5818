profile_id: supervised
description: Even advice needs a person's approval, and all evidence needs a pinned copy.
actions_requiring_approval: [advise, deposit, metadata_write]
refuse_unresolved_evidence: true
agents:
  example.hello: advise
  advisor.quality: advise
  advisor.standards: advise
  orchestrator.stub: advise
