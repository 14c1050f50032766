from . import penalties as penalties
