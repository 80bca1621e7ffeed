"""Table 2: five classifiers on word counts. The paper names no features or options, so these are the defaults."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from tonedown.app.show import Tables
from tonedown_papers.experiments import binary
from tonedown_papers.experiments.study import Study


@dataclass(frozen=True)
class Size:
    words: int


SCALED = FULL = Size(2_500)


def _measure(model: Any, split: binary.Split, counts: list[Any]) -> dict[str, object]:
    model.fit(counts[0], [row.label for row in split.train])
    train, dev = (binary.measures(rows, model.predict(features)) for rows, features in zip(split, counts, strict=False))
    return {"training accuracy": train["accuracy"], **{f"validation {name}": value for name, value in dev.items()}}


def run(study: Study, size: Size) -> Tables:
    split = binary.split(binary.tweets(study.corpus(binary.TWEETS)))
    words = CountVectorizer(max_features=size.words, stop_words="english").fit(row.text for row in split.train)
    counts = [words.transform(row.text for row in rows) for rows in (split.train, split.dev)]
    models = {
        "random forest": RandomForestClassifier(random_state=0),
        "logistic regression": LogisticRegression(max_iter=1_000),
        "decision tree": DecisionTreeClassifier(random_state=0),
        "SVC": SVC(),
        "XGBoost": XGBClassifier(random_state=0),
    }
    return {
        f"Table 2: {binary.TWEETS}": [
            {"model": name, **study.keep(name, partial(_measure, model, split, counts))}
            for name, model in models.items()
        ]
    }
