"""A training whose process dies at the worst moment. A child process imports it by name."""

import os

from cellwatch.jobs.train import train
from cellwatch.store import models


def train_and_die_before_the_commit(service):
    serve = models.serve

    def serve_and_die(*arguments, **options):
        serve(*arguments, **options)
        os._exit(9)

    models.serve = serve_and_die
    return train(service)
