"""Everything that happens before solving: checked inputs (Task), then a penalty (Problem)."""

from .design import Design
from .layout import Layout
from .problem import Problem, pose
from .task import Task, read_task

__all__ = ["Design", "Layout", "Problem", "Task", "pose", "read_task"]
