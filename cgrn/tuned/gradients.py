SPANNING_SITES = 16
LEAST_FORM = 1e-12
NOISE_PRIORS = (10, 2)
METRIC_PRIORS = {"fixed": 0.0, "scalar": 2, "diagonal": 1, "full": 0.2}
LEAST_NOISE = 1e-12
TUNING_LIMITS = (6.0, 1e-4)
