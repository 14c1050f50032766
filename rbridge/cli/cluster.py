"""``rbridge cluster``."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

import pandas as pd

from ..io.orientation import Known
from ..io.text import some
from ..report import Report
from .console import Console, emit_csv
from .data import open_data, read_genes, with_means_filled
from .options import make_grouper
from .pages import add_clusters, finish


def run(args: Namespace, console: Console) -> None:
    table = open_data(args, Known(args.drop), console)
    path = Path(table.path)
    genes, _ = with_means_filled(path, read_genes(table, (), args.drop))
    grouper = make_grouper(args.method, args).fit(genes)
    chosen = f"K = {grouper.k_}" + (", chosen by the gap statistic" if grouper.gap_ else "")
    console.note(chosen)
    clusters = pd.DataFrame({"gene": genes.columns, "cluster": grouper.labels_})
    emit_csv(clusters, args.out)
    if args.report:
        report = Report(f"Clusters of genes in {path.name}")
        report.facts({"Data": f"{len(genes)} samples, {len(clusters)} genes", "Clusters": chosen})
        add_clusters(report, args.method, grouper, genes)
        report.section("Clusters", "Genes that do not vary are in cluster -1.")
        members = clusters.groupby("cluster")["gene"].agg(size="size", genes=lambda g: some(g, 12))
        report.table(members.reset_index())
        if grouper.gap_:
            report.section("Gap statistic")
            report.table(grouper.gap_.table.reset_index())
        finish(report, args, console)
