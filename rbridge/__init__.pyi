from . import datasets as datasets
from . import penalties as penalties
from .io.gene_sets import read_gmt as read_gmt
