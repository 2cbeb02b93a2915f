"""The scoreboard's jobs. They use jetgraph's public names alone, so that any version can be measured.

Each module has:

- `protocols(data, sampled)`, its rows;
- `trials(data, protocol, sampled)`, a row's `Trial`s;
- `prepare(trial)`, a function from a picture to jetgraph's result, for all trials with these examples;
- `judge(result, trial)`, a dict of plain values; the result is None if the input was refused;
- `COLUMNS`, the figures of a row's judgements, and `AVERAGE`, which gives its time (None if it is not timed).
"""

from . import finding, identity, landmarks, parts, strangers, tracking

# Strangers come last, since they take as long as the rest.
JOBS = {job.__name__.rpartition(".")[2]: job for job in (identity, finding, landmarks, parts, tracking, strangers)}
