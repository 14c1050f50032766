"""Make the bundled breast cancer subset: python scripts/make_breast_subset.py FOLDER

FOLDER holds breast_gse3143.csv.gz (sample, y, then 8659 genes), breast_gse3143.clinical.csv
(sample, time, event, erlev) and wikipathways.gmt. `load_breast` gives their sources.
"""

import gzip
import sys
from pathlib import Path

import pandas as pd

from rbridge import read_gmt

N_GENES = 3000
SMALLEST_PATHWAY = 5
TARGET = Path(__file__).parents[1] / "rbridge" / "datasets"


def write(name: str, text: str) -> None:
    (TARGET / name).write_bytes(gzip.compress(text.encode(), mtime=0))


def main(folder: Path) -> None:
    X = pd.read_csv(folder / "breast_gse3143.csv.gz", index_col="sample").drop(columns="y")
    clinical = pd.read_csv(folder / "breast_gse3143.clinical.csv", index_col="sample")
    pathways = read_gmt(folder / "wikipathways.gmt")

    annotated = X.columns.intersection(sorted(set().union(*pathways.values())))
    genes = set(X[annotated].var().nlargest(N_GENES).index)
    kept = {name: sorted(genes.intersection(members)) for name, members in pathways.items()}
    rows = [[name, "", *found] for name, found in kept.items() if len(found) >= SMALLEST_PATHWAY]

    write("breast.csv.gz", X[sorted(genes)].round(3).to_csv())
    write("breast_clinical.csv.gz", clinical.rename(columns={"erlev": "er_level"}).to_csv())
    write("breast_pathways.gmt.gz", "".join("\t".join(row) + "\n" for row in rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
