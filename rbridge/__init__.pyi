from . import datasets as datasets
from . import penalties as penalties
from .io.expression import read_expression as read_expression
from .io.expression import read_samples as read_samples
from .io.gene_sets import read_gmt as read_gmt
from .io.gene_sets import read_groups as read_groups
from .io.text import FileError as FileError
from .io.text import FileNote as FileNote
