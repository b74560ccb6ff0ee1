// The commonest cron expressions, as a form shows them. Any other stays as it is written.

export const DAYS = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const HOURLY = "0 * * * *";
const two = (n) => String(n).padStart(2, "0");

// Gives how often it is due, as `every`, with the `time` and the `weekday`.
export function readCron(cron) {
  const [, minute = 0, hour = 3, days, weekday] = cron.match(/^(\d\d?) (\d\d?) (\* \* \*|1 \* \*|\* \* ([0-6]))$/) ?? [];
  const every = cron === HOURLY ? "hour" : !days ? "other" : weekday ? "week" : days[0] === "1" ? "month" : "day";
  return { every, time: `${two(hour)}:${two(minute)}`, weekday: weekday ?? "1" };
}

export function writeCron({ every, time, weekday }) {
  const [hour, minute] = time.split(":").map(Number);
  return every === "hour" ? HOURLY : `${minute} ${hour} ${every === "month" ? 1 : "*"} * ${every === "week" ? weekday : "*"}`;
}

export function cronInWords(cron) {
  const { every, time, weekday } = readCron(cron);
  return { hour: "Every hour", day: `Every day at ${time}`, week: `Every ${DAYS[weekday]} at ${time}`, month: `On the 1st at ${time}` }[every];
}
