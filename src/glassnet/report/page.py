"""A report: its figures as files, and one page that holds them all."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import jinja2

from glassnet import files
from glassnet.display import dimensions
from glassnet.errors import InputError
from glassnet.model.parts import Plugins
from glassnet.report import contents
from glassnet.report.inlining import inline
from glassnet.report.run_contents import of_run
from glassnet.report.sections import COMPARISON_SECTIONS, RUN_SECTIONS, STUDY_SECTIONS, Section, study_sections
from glassnet.report.sheet import MissingData, NothingToDraw
from glassnet.report.subject import Subject
from glassnet.report.wording import setting
from glassnet.studies.comparison import Comparison
from glassnet.studies.results import TRIALS, Results
from glassnet.training.run import FIGURES, RECORD, REPORT, Run, new_folder

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("glassnet.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(setting=setting, dimensions=dimensions)
_COMPARISON_MARK = b'<meta name="generator" content="glassnet comparison">'


def write_report(
    subject: Run | Results | Comparison | str | Path,
    pdf: bool = False,
    out: str | Path | None = None,
    plugins: Plugins = (),
) -> Path:
    """Draws a run or a study into its own folder, or a comparison into `out`, and gives the page's path.

    With `pdf`, each figure is also saved as a PDF. `plugins` are for opening a folder that is given by its path.
    """
    if isinstance(subject, Comparison):
        said = contents.of_comparison(subject)
        folder = new_folder("compare") if out is None else _claim(Path(out))
        return _write(folder, "comparison", said, subject, COMPARISON_SECTIONS, pdf, COMPARISON_SECTIONS)
    if out is not None:
        raise InputError("Only a comparison takes `out`. The report of a run or a study goes into its own folder.")
    if isinstance(subject, str | Path):
        is_study = (Path(subject) / TRIALS).is_dir()
        subject = Results(subject, plugins) if is_study else Run(subject, plugins)
    if isinstance(subject, Results):
        earlier = [section for sections in STUDY_SECTIONS.values() for section in sections]
        said = contents.of_study(subject)
        return _write(subject.folder, "study", said, subject, study_sections(subject), pdf, earlier)
    run = Subject(subject)
    return _write(subject.folder, "run", of_run(run), run, RUN_SECTIONS, pdf)


def _claim(folder: Path) -> Path:
    """The folder, if a comparison there would replace nothing but an earlier one."""
    page = folder / REPORT
    is_earlier = page.is_file() and _COMPARISON_MARK in page.read_bytes()[:1000]
    precious = (RECORD, TRIALS) if is_earlier else (RECORD, TRIALS, REPORT, FIGURES)
    for name in precious:
        if (folder / name).exists():
            raise InputError(f"{folder} already has {name}, which is not from a comparison. Choose another --out.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError) as error:
        raise InputError(f"{folder} is a file, or lies under one. --out takes a folder.") from error
    return folder


def _write(
    folder: Path,
    kind: str,
    said: dict[str, Any],
    subject: object,
    sections: Sequence[Section],
    pdf: bool,
    earlier: Iterable[Section] = (),
) -> Path:
    """`earlier` are figures that other results may have left in the folder. They must not pass for this report's."""
    figures, missing_data, stale = [], "", {section.name for section in earlier}
    written: dict[Path, str | bytes] = {}
    for name, title, draw in sections:
        try:
            sheet = draw(subject)
        except MissingData as error:
            missing_data = str(error)
            stale.discard(name)
        except NothingToDraw:
            continue
        else:
            stale.discard(name)
            svg, file = sheet.to_svg(), f"{FIGURES}/{name}.svg"
            written[folder / file] = svg
            if (twin := (folder / file).with_suffix(".pdf")).exists() or pdf:
                written[twin] = sheet.to_pdf()
            figures.append(
                {"name": name, "title": title, "caption": sheet.caption, "file": file, "svg": inline(svg, name)}
            )
    page = _TEMPLATES.get_template(f"{kind}.html").render(said, kind=kind, figures=figures, missing_data=missing_data)
    files.replace(folder / REPORT, page)  # First, as it marks a comparison's folder.
    (folder / FIGURES).mkdir(exist_ok=True)
    for path, content in written.items():
        files.replace(path, content)
    for name in stale:
        for suffix in ("svg", "pdf"):
            (folder / FIGURES / f"{name}.{suffix}").unlink(missing_ok=True)
    return folder / REPORT
