// A run's figures in words. They are the server's, and nothing is counted here.
import { amount, hazard, number, percent, score } from "../format.js";

export const KINDS = { segments: "segments", scorecard: "scorecard", first_match: "list", vote: "vote" };

// How a segment's `value` is named and written, for each kind of target.
export const VALUES = {
  classes: { title: "Rate", write: percent },
  number: { title: "Mean", write: amount },
  time: { title: "Hazard", write: hazard },
};

// More is `better` where that is 1, and less where it is -1.
const SCORES = {
  flagged: { label: "Flagged", write: percent, about: () => "Of all rows.", better: 0 },
  precision: { label: "Precision", write: percent, about: ({ base_rate }) => `Of flagged rows are cases, against ${percent(base_rate)} of all rows.` },
  recall: { label: "Recall", write: percent, about: () => "Of all cases are flagged." },
  auc: { label: "AUC", write: score, about: () => "How well rows are ranked: 0.5 is chance, and 1 is perfect." },
  accuracy: { label: "Accuracy", write: percent, about: ({ baseline }) => `Always naming the commonest class gives ${percent(baseline)}.` },
  balanced_accuracy: { label: "Balanced accuracy", write: percent, about: () => "The mean of each class's own accuracy." },
  events: { label: "Events", write: number, about: ({ rows }) => `Among ${number(rows)} rows. The others were cut short.`, better: 0 },
  r2: { label: "R²", write: score, about: () => "The share of the variation that the rules explain." },
  mae: { label: "Mean error", write: amount, about: () => "How far a prediction is from the truth, on average.", better: -1 },
  concordance: { label: "Concordance", write: score, about: () => "How well times are ranked: 0.5 is chance, and 1 is perfect." },
};

const isKnown = (value) => value !== null && value !== undefined;

// The few scores that say most. Accuracy says little of rules that rank rows by a rare outcome.
export function scoresOf(scores, ranks) {
  const ofClasses = ranks ? ["flagged", "precision", "recall", "auc"] : ["accuracy", ...(scores?.positive ? ["precision", "recall"] : ["balanced_accuracy"]), "auc"];
  const ofNumbers = ["concordance", "events", "r2", "mae"].filter((name) => isKnown(scores?.[name]));
  return (!scores ? [] : ofNumbers.length ? ofNumbers : ofClasses).map((name) => {
    const { label, write, about, better = 1 } = SCORES[name];
    return { name, label, write, better, value: write(scores[name]), about: about(scores) };
  });
}

export const ranks = ({ predictor }) => ["segments", "scorecard"].includes(predictor);

export const headScore = (run) => scoresOf(run.estimate, ranks(run)).find(({ name }) => !["flagged", "precision", "recall"].includes(name));

// Which rows an estimate was counted on. A run of the first release does not say, and all of its were unseen.
export const testedOn = ({ is_unseen = true }) => (is_unseen ? "unseen rows" : "the run's own rows");
