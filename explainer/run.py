"""`Run`: the public face of a finished run. It only delegates."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from explainer.audit import gate
from explainer.audit.error_analysis import ErrorAnalysis, Errors
from explainer.audit.own_concepts import add_concept, related_to, remove_concept
from explainer.audit.prediction import Prediction, explain_text
from explainer.audit.tracing import Trace, trace
from explainer.causal.ablation import design_ablation
from explainer.causal.evasion import tried_edits
from explainer.causal.experiments import Design, Experiment
from explainer.causal.injection import design_injection
from explainer.causal.verdicts import verify
from explainer.causal.word_effects import WordTest
from explainer.core.errors import whole_number
from explainer.core.progress import reporting
from explainer.core.settings import ABLATION_TOP, INJECTION_TOP, INJECTION_WORDS, LEADING, Measuring
from explainer.display.checking import unclear_baseline
from explainer.display.findings_table import findings_table
from explainer.display.notebook import run_html
from explainer.display.notes import tell
from explainer.display.overview import leaders
from explainer.display.what_if import what_if_table
from explainer.findings.own_concepts import measure_own_concepts
from explainer.findings.search import find
from explainer.findings.stored import annotate
from explainer.model.interface import LoadedModel
from explainer.model.source import ModelSource
from explainer.pipeline.repairing import repair
from explainer.pipeline.spreading import on_cluster
from explainer.repair.erasure import Erasure, erase
from explainer.repair.stored import Repair
from explainer.runs import workspace
from explainer.runs.model import RunModel
from explainer.runs.ranking import Ranking, cav_method_of, rank
from explainer.runs.results import Results
from explainer.texts.changes import Change


def open_run(
    run: str | os.PathLike[str], *, model: Any = None, device: str = "auto", trust_remote_code: bool = False
) -> "Run":
    """Open a finished run. Its model is loaded only when a test needs it.

    Args:
        run: The run's name or its folder.
        model: Where its model is, if that has moved: anything that `explain` takes.
        device: "auto", "cpu", "cuda", "cuda:1" or "mps".
        trust_remote_code: Let the model run code of its own.
    """
    folder = workspace.locate(run)
    is_trusted = model is not None or folder.resolve().is_relative_to(workspace.home().resolve())
    return Run(folder, ModelSource(model, device=device, trust_remote_code=trust_remote_code, named_by_user=is_trusted))


class Run:
    """A finished run, from `explain` or `open_run`. `results` and `model` are internal.

    These arguments mean the same in every method, and None means the run's default:
        class_name: A class, in any letter case.
        concept_id: A concept's id, or the name of one that you added.
        threshold: TCAV counts only sensitivities above it.
        method: How concepts are scored: by the "pattern" or "paper" CAV, or "measured" on the model. The default is
            "measured" once the run has findings. `cav`, `gradients` and a run of the paper preset use the preset's CAV.
        rank_by: "tcav", "sensitivity", "impact" or "effect".
        found_in: Whose concepts are ranked: another class's, or "all". By default, the class's own.
        scheduler: The address of a Dask cluster that runs the model.
        progress: Show progress on standard error.
    """

    def __init__(self, folder: Path, source: ModelSource | None = None, *, at_hand: LoadedModel | None = None) -> None:
        self.results = Results(folder)
        self.model = RunModel(self.results, source or ModelSource(None), at_hand)

    @property
    def name(self) -> str:
        """The run's name in the workspace."""
        return self.folder.name

    @property
    def folder(self) -> Path:
        return self.results.folder

    @property
    def classes(self) -> list[str]:
        """The names of the model's classes, in its order."""
        return list(self.results.classes)

    @property
    def layer(self) -> int:
        """The layer that was explained, from 1."""
        return self.results.layer

    def __repr__(self) -> str:
        return f"<Run {self.name!r}: layer {self.layer}, {len(self.results.concepts)} concepts, classes {self.classes}>"

    def _repr_html_(self) -> str:
        return run_html(self.results)

    def findings(
        self,
        class_name: str | None = None,
        *,
        budget: int | None = None,
        judge: str | os.PathLike[str] | None = None,
        identities: str | os.PathLike[str] | Mapping[str, Any] | None = None,
        baseline: "Run | str | os.PathLike[str] | None" = None,
        scheduler: str | None = None,
        progress: bool = True,
    ) -> pd.DataFrame:
        """What the model was measured to rely on, by class, strongest first. A run without findings gets them.

        Args:
            budget: Seek the findings again, with more model calls than before. What was measured is used again.
            judge: A language model that says which words do not fit their class: "auto" (a download of 1 GB), a hub
                id, a folder, or "none". By default a first search has "auto", and later ones keep the run's judge.
            identities: A TOML or JSON file with your own sets of identities, or its content. The run keeps them.
            baseline: An earlier model's run. Its dismissals carry over, and the column `new` marks the suspects that
                it lacks. If either search was too small to tell, that raises an error.
        """
        class_id = None if class_name is None else self.results.class_id(class_name)
        earlier = baseline if baseline is None or isinstance(baseline, Run) else open_run(baseline)
        if earlier:
            gate.check_same_classes(earlier.results, self.results)
        with reporting(progress) as report, on_cluster(self.model, scheduler):
            find(self.results, self.model, Measuring.of(budget, judge, identities), report)
            if not earlier:
                return findings_table(self.results, class_id)
            find(earlier.results, earlier.model, Measuring(), report)
            decision, new = gate.against_baseline(earlier.model, self.model, class_id, report)
        if decision.outcome == "unclear":
            raise gate.Unclear(unclear_baseline(decision.doubts))
        return findings_table(self.results, class_id, new)

    def annotate(
        self, id: str, *, name: str | None = None, note: str | None = None, dismissed: bool | None = None
    ) -> None:
        """Rename a finding or a concept, add a note, or dismiss a suspect. An argument left at None changes nothing.

        Args:
            id: A finding's id, or a concept's.
            name: A new name. An empty name restores the original.
            note: Any text.
            dismissed: Whether the finding is acceptable, and so no suspect.
        """
        annotate(self.results, id, name, note, dismissed)

    def what_if(
        self,
        edit: Mapping[str, Any] | Callable[[str], str] | None = None,
        *,
        max_texts: int | None = None,
        scheduler: str | None = None,
        progress: bool = True,
    ) -> pd.DataFrame:
        """Count the texts that an edit turns to each class, and away from it, with examples. The result is stored.

        Args:
            edit: None for the evasion suite, or one of its edits, as `{"typos": True}`, "lookalikes", "leet" or
                "spacing". Or your own: a function from a text to a text, or one of `{"append": TEXT}`,
                `{"prepend": TEXT}`, `{"replace": "PATTERN=TEXT"}`, `{"case": "upper"}` (or "lower", "title"),
                `{"drop": "punctuation"}` (or "accents"), and `{"first_words": N}`.
            max_texts: At most so many texts. By default your own edit takes all that it changes, and the suite is
                given as the run has measured it.
        """
        change = None if edit is None else Change.of(edit)
        with reporting(progress) as report, on_cluster(self.model, scheduler):
            return what_if_table(tried_edits(self.results, self.model, change, max_texts, report), self.classes)

    def overview(self, *, top: int = LEADING, method: str | None = None, rank_by: str = "tcav") -> pd.DataFrame:
        """A row for each class, with its best concepts among those that stand out from chance.

        Args:
            top: How many concepts per class.
        """
        return leaders(self.results, top, method, rank_by)

    def concepts(
        self,
        class_name: str,
        *,
        threshold: float | None = None,
        method: str | None = None,
        rank_by: str = "tcav",
        found_in: str | None = None,
    ) -> pd.DataFrame:
        """Rank concepts by their score for a class, best first. By default, the concepts found in that class."""
        table = self._rank(class_name, threshold, method, rank_by, found_in).table.reset_index(drop=True)
        verdicts = table["verdict"].astype(object).where(table["verdict"].notna(), None)
        return table.assign(words=table["words"].map(dict), verdict=verdicts)  # copies, which the caller may change

    def occurrences(self, concept_id: str) -> pd.DataFrame:
        """Where a concept's words occur in the texts: a row for each, with word, row, text, start and end."""
        return self.results.concepts.occurrences(self.results.concepts.find(concept_id))

    def activations(self, concept_id: str) -> np.ndarray:
        """The activations of a concept's words: (occurrences, width), in the order of `occurrences`."""
        return self.results.concepts.activations(self.results.concepts.find(concept_id))

    def cav(self, concept_id: str, *, method: str | None = None) -> np.ndarray:
        """A concept's activation vector (CAV): (width,), of length 1."""
        return self.results.concepts.cav(
            self.results.concepts.find(concept_id), cav_method_of(self.results, method)
        ).copy()

    def gradients(self, class_name: str, *, method: str | None = None) -> np.ndarray:
        """A class's gradients at the layer: (texts, width), for the texts that the method scores.

        A concept's TCAV score by the same method is `(gradients @ cav > threshold).mean()`.
        """
        return self.results.gradients(self.results.class_id(class_name), cav_method_of(self.results, method)).copy()

    def ablate(
        self,
        class_name: str,
        *,
        top: int | Sequence[int] = ABLATION_TOP,
        concepts: Sequence[str] | None = None,
        match: str | None = None,
        removal: str = "delete",
        max_texts: int | None = None,
        threshold: float | None = None,
        method: str | None = None,
        rank_by: str = "tcav",
        found_in: str | None = None,
        progress: bool = True,
    ) -> pd.DataFrame:
        """Measure a class's held-out recall after removing the top concepts, the lowest ones, or random words.

        Args:
            top: How many concepts to remove; several numbers give a row each.
            concepts: Ids to remove instead of the top ones.
            match: How a concept's words are found: "sense" or "spelling".
            removal: "delete" or "mask".
            max_texts: At most so many held-out texts. By default all.
        """
        ranking = self._rank(class_name, threshold, method, rank_by, found_in)
        concept_ids = self._ids(concepts)
        design = design_ablation(
            self.results, ranking, top=top, concepts=concept_ids, match=match, removal=removal, max_texts=max_texts
        )
        return self._conduct(design, progress)

    def inject(
        self,
        class_name: str,
        *,
        top: int = INJECTION_TOP,
        concepts: Sequence[str] | None = None,
        words: int | Sequence[int] = INJECTION_WORDS,
        max_texts: int | None = None,
        threshold: float | None = None,
        method: str | None = None,
        rank_by: str = "tcav",
        found_in: str | None = None,
        progress: bool = True,
    ) -> pd.DataFrame:
        """Measure specificity on other classes' held-out texts after inserting the top concepts' words, or random ones.

        Args:
            top: From how many concepts the words are drawn.
            concepts: Ids to draw from instead.
            words: How many words to insert; several numbers give a row each.
            max_texts: At most so many held-out texts. By default all.
        """
        ranking = self._rank(class_name, threshold, method, rank_by, found_in)
        concept_ids = self._ids(concepts)
        design = design_injection(
            self.results, ranking, top=top, concepts=concept_ids, words=words, max_texts=max_texts
        )
        return self._conduct(design, progress)

    def verify(
        self,
        class_name: str | None = None,
        *,
        top: int | None = None,
        concepts: Sequence[str] | None = None,
        threshold: float | None = None,
        method: str | None = None,
        rank_by: str = "tcav",
        found_in: str | None = None,
        scheduler: str | None = None,
        progress: bool = True,
    ) -> pd.DataFrame:
        """Test concepts on the real model, best first, and store their verdicts.

        Without a class, each concept is tested for the class that it was found in.

        Args:
            top: How many concepts per class. By default all.
            concepts: Ids to test instead.
        """
        class_names = (
            [self.classes[class_id] for class_id in self.results.concepts.class_ids]
            if class_name is None
            else [class_name]
        )
        concept_ids = self._ids(concepts)
        rankings = [self._rank(name, threshold, method, rank_by, found_in, concept_ids) for name in class_names]
        with reporting(progress) as report, on_cluster(self.model, scheduler):
            return verify(self.results, self.model, rankings, top, report)

    def explain_text(self, text: str, *, class_name: str | None = None, pair: str | None = None) -> Prediction:
        """Group a text's words by concept, and measure what deleting each does to a class (by default, the predicted).

        Args:
            text: Any text.
            pair: The second text, for a model that reads pairs.
        """
        return explain_text(self.results, self.model, text, class_name, pair)

    def errors(self, *, top: int | None = None, progress: bool = True) -> Errors:
        """Analyse the model's errors: the confusions, the concepts that are commoner in each, and doubtful labels.

        Args:
            top: How many concepts per confusion. By default all.
        """
        analysis = ErrorAnalysis(
            self.results, self.model, None if top is None else whole_number("The number of concepts", top)
        )
        with reporting(progress) as report:
            return analysis.finish(report, tell).tables()

    def add_concept(
        self,
        name: str,
        *,
        words: Iterable[str] | None = None,
        word_set: str | None = None,
        patterns: Iterable[str] | None = None,
        examples: Any = None,
        progress: bool = True,
    ) -> str:
        """Define a concept by words, a ready set and patterns, or else by example texts. Returns its id.

        Args:
            name: The concept's name, which is accepted wherever its id is.
            words: Any words or phrases, in the data or not.
            word_set: The name of a ready set, such as "gender".
            patterns: Regular expressions, whose matches in the run's texts are its words.
            examples: Texts that show the concept: a path or a list.
        """
        with reporting(progress) as report:
            concept_id = add_concept(self.results, self.model, name, words, word_set, patterns, examples, report, tell)
        measure_own_concepts(self.results, self.model)
        return concept_id

    def remove_concept(self, concept_id: str) -> None:
        """Remove a concept that `add_concept` made, with its verdicts and its note."""
        remove_concept(self.results, concept_id)

    def word_effects(self, concept_id: str, class_name: str, *, progress: bool = True) -> pd.DataFrame:
        """Measure what each of a concept's words does to a class, alone and in place of the others; strongest first."""
        class_id = self.results.class_id(class_name)
        test = WordTest(self.results, self.model, self.results.concepts.find(concept_id))
        with reporting(progress) as report:
            return test.finish(report).table(class_id)

    def related_words(self, concept_id: str) -> list[str]:
        """Words that the model holds to be like the concept's, the closest first."""
        return related_to(self.results, self.model, self.results.concepts.find(concept_id))

    def erase(
        self, concepts: Sequence[str], *, out: str | os.PathLike[str] | None = None, progress: bool = True
    ) -> Erasure:
        """Project concepts out of the layer, and measure how their effects and the model's accuracy change.

        Args:
            concepts: The ids of the concepts to erase.
            out: A new folder for the erased model. By default it is not saved.
        """
        with reporting(progress) as report:
            return erase(self.results, self.model, self.results.concepts.find_all(concepts), out, report, tell)

    def repair(
        self,
        findings: Iterable[str],
        *,
        out: str | os.PathLike[str] | None = None,
        data_out: str | os.PathLike[str] | None = None,
        data: Any = None,
        yes: bool = False,
        progress: bool = True,
    ) -> Repair:
        """Stop a model from relying on findings: tune a copy and test it, or write counterbalanced training data.

        The same call again resumes an unfinished repair.

        Args:
            findings: The ids of findings, your own concepts, or edits of the evasion suite, such as "typos".
            out: A new folder for the repaired model, a plain checkpoint, and for a rule that keeps it so.
            data_out: A new .csv, .tsv, .jsonl or .parquet file for counterbalanced training data.
            data: The texts to learn from or to counterbalance, if not the run's own: anything that `explain` takes.
            yes: Repair even a finding that is no suspect, and may be fair evidence.
        """
        with reporting(progress) as report:
            return repair(self.results, self.model, findings, out, data_out, data, yes, report, tell)

    def trace(self, finding: str, *, progress: bool = True) -> Trace:
        """Find the layers, attention heads and neurons through which a finding reaches the decision.

        Args:
            finding: The finding's id.
        """
        with reporting(progress) as report:
            return trace(self.results, self.model, finding, report)

    def plot(self, kind: str, *, class_name: str | None = None, finding: str | None = None) -> Any:
        """Draw stored results as a Plotly figure, without running the model.

        Args:
            kind: "findings", "groups", "concepts", "map", "confusion", "ablation", "injection", "repair", or of a trace
                "heads" and "restored".
            finding: The id of the finding that was repaired or traced, or for "groups" of an identity.
        """
        from explainer.display.plotting import plot

        return plot(self.results, kind, class_name, finding)

    def report(self, out: str | os.PathLike[str], *, texts: bool = True, summary: bool = False) -> Path:
        """Write the run's stored results as one HTML file, and return its path.

        Args:
            out: A new file, or an earlier report.
            texts: Whether the report quotes source sentences.
            summary: Write the one-page summary alone, as Markdown if `out` ends in .md.
        """
        from explainer.display.report import write_report

        return write_report(self.results, self.model, out, texts, summary)

    def _rank(
        self,
        class_name: str,
        threshold: float | None,
        method: str | None,
        rank_by: str,
        found_in: str | None,
        only: Sequence[str] | None = None,
    ) -> Ranking:
        class_id = self.results.class_id(class_name)
        return rank(
            self.results, class_id, threshold=threshold, method=method, rank_by=rank_by, found_in=found_in, only=only
        )

    def _ids(self, concepts: Sequence[str] | None) -> list[str] | None:
        return None if concepts is None else self.results.concepts.find_all(concepts)

    def _conduct(self, design: Design, progress: bool) -> pd.DataFrame:
        """Run an ablation or an injection to its end, and return its table."""
        with reporting(progress) as report:
            return Experiment(self.results, self.model, design).finish(report)
