description: Checks the set-up of one SRH-2D model, and gives a verdict.
instructions: |
  Check the set-up of the model whose control file is attached. Call inspect_project on its path.

  It fails if it can't be opened, if a Manning's n is outside 0.01 to 0.2, or if water has no way in.
  It needs attention if the tool gives a warning, or if water has no way out. Otherwise it passes.
  Give one finding for each fault, with the value and where it is.
sandboxes:
  - {name: models, path: models}
tools:
  inspect_project: allowed
attachments: {max_count: 1, max_total_bytes: 200_000, allowed_suffixes: [.srhhydro]}
output_schema:
  type: object
  properties:
    verdict: {type: string, enum: [pass, attention, fail]}
    findings: {type: array, items: {type: string}}
  required: [verdict, findings]
  additionalProperties: false
locked: true
lock_writes: true
