"""The clusters of rows that are scored, and not fitted to."""

from dataclasses import replace

import numpy as np

from reportgen.data.sample import Sample, is_known
from reportgen.model.scored import cluster_codes
from reportgen.pipeline.analysis import Subject


def settle_clusters(subjects: list[Subject], name: str) -> None:
    """The subjects are one model's, the overall one first. They share their `info`."""
    overall = subjects[0]
    if overall.info.outcome.form == "cases":
        for subject in subjects:
            subject.sample = _unpooled(subject.sample, name)
    if len(np.unique(cluster_codes(overall.sample, name))) == overall.sample.cases:
        overall.info.errors = "model"


def _unpooled(sample: Sample, name: str) -> Sample:
    """Equal rows were pooled as they were read. Those with no cluster are parted again, as each is its own."""
    known = is_known(sample.columns[name])
    if known.all():
        return sample
    copies = np.where(known, 1, sample.trials).astype(int)
    rows = np.repeat(np.arange(len(sample)), copies)
    place = np.arange(len(rows)) - (np.cumsum(copies) - copies)[rows]
    sample, known = sample[rows], known[rows]
    events = np.where(known, sample.events, place < sample.events)
    return replace(sample, events=events, trials=np.where(known, sample.trials, 1))
