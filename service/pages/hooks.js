import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

// What `load` gives, as `value` or `error`. It is asked again when the `inputs` change, at `reload`, and `every` so many
// milliseconds. The last value stays meanwhile. One request runs at a time, so quick typing cannot pile them up.
export function useLoad(load, inputs = [], { every, delay = 0 } = {}) {
  const [state, setState] = useState({});
  const [turn, setTurn] = useState(0);
  const last = useRef(null);
  const key = JSON.stringify([inputs, turn]);
  useLayoutEffect(() => {
    let isWanted = true;
    async function ask() {
      await last.current;
      if (!isWanted) return;
      last.current = Promise.try(load).then((value) => ({ value, error: null }), (error) => ({ error }));
      const outcome = await last.current;
      if (!isWanted) return;
      setState((before) => ({ ...before, ...outcome, key }));
      if (every) timer = setTimeout(ask, every);
    }
    let timer = setTimeout(ask, last.current ? delay : 0);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [key, every]);
  return { value: state.value, error: state.error, isBusy: state.key !== key, reload: () => setTurn((n) => n + 1) };
}

// Something that the user starts, and that a second click does not start again.
export function useAction(action) {
  const [state, setState] = useState({});
  const isRunning = useRef(false);
  async function start(...given) {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    setState(await Promise.try(action, ...given).then((value) => ({ value }), (error) => ({ error })));
    isRunning.current = false;
  }
  return { ...state, start, clear: () => setState({}) };
}

// State that lasts while the tab does, so that a look at another screen loses no draft.
export function useKept(key, initial) {
  const [value, setValue] = useState(() => JSON.parse(sessionStorage.getItem(key)) ?? initial);
  function keep(next) {
    setValue(next);
    if (next === initial) sessionStorage.removeItem(key);
    else sessionStorage.setItem(key, JSON.stringify(next));
  }
  return [value, keep];
}

export function useEvent(name, listener) {
  useLayoutEffect(() => {
    addEventListener(name, listener);
    return () => removeEventListener(name, listener);
  });
}

export function useTitle(title) {
  useEffect(() => void (document.title = `${title} · roughmine`), [title]);
}
