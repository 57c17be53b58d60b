"""Time klweights beside its peers, and print Markdown tables."""

import argparse
import shutil

import covariates
import features
import numpy as np
import peers
import processes
import scaling
import studies

if __name__ == "__main__":
    parts = {
        "peers": lambda: peers.main(options.rscript, rng),
        "studies": studies.main,
        "scaling": lambda: scaling.main(rng),
        "covariates": lambda: covariates.main(rng),
        "processes": processes.main,
        "features": lambda: features.main(rng),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument(
        "--rscript", default=shutil.which("Rscript"), help="an Rscript that has evd and mixsqp"
    )
    parser.add_argument("--seed", type=int, default=0, help="of the data")
    options = parser.parse_args()
    for part in options.only:
        rng = np.random.default_rng(options.seed)
        parts[part]()
