"""Fitting: the time, peak memory and error of each job of the corpus."""

from .corpus import JOBS


class Corpus:
    """Every estimator and solver."""

    params = (list(JOBS),)
    param_names = ("job",)
    timeout = 300

    def setup(self, name):
        JOBS["regularization/tiny"]().run()  # the first fit imports SciPy
        self.job = JOBS[name]()

    def time_job(self, name):
        self.job.run()

    def peakmem_job(self, name):
        self.job.run()

    def track_error(self, name):
        return self.job.error(self.job.run())

    track_error.unit = "%"
