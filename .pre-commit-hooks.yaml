# A fix can edit files that were not named, so the batches must not run side by side.
- id: fixlife
  name: fixlife
  description: Fix lifecycle bugs in Go controllers and daemons.
  entry: fixlife apply
  language: golang
  types: [go]
  require_serial: true
- id: fixlife-check
  name: fixlife check
  description: Report lifecycle bugs in Go controllers and daemons, and change no file.
  entry: fixlife check
  language: golang
  types: [go]
  require_serial: true
