"""The rows of the speed table: each feature as a job, with its peers and its sizes."""

from benchmarks.jobs import forecasts, interfaces, records, responses, snapshots, surfaces

FEATURES = [
    feature
    for group in (responses, records, snapshots, surfaces, forecasts, interfaces)
    for feature in group.FEATURES
]
