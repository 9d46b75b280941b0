"""Checks a template, which needs no supervisor."""

from ...supervisor.api import operations
from .console import Console


def validate(console: Console, asked: operations.WorkflowValidate) -> int:
    from ...supervisor import config
    from ...supervisor.workflows import showing, templatefile

    file, settings = asked.template, config.load(console.home.config_file)
    return console.show(showing.validation(templatefile.read(file.name, file.data, settings)))
