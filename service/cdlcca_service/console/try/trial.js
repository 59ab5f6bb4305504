// What is being tried: two domains, perhaps a stored user, and ratings that live only in this page.

export class Trial extends EventTarget {
  domains = new Map();
  source = null;
  target = null;
  user = null;
  everyDomain = false; // whether ratings outside the source count too
  #stored = [];
  #given = new Map();

  /** Keeps what still fits the service's domains, and otherwise starts with the largest trained ones. */
  useDomains(domains) {
    const before = this.domains;
    this.domains = new Map(domains.map((domain) => [domain.name, domain]));
    const scaleIn = (all, name) => JSON.stringify(all.get(name)?.scale);
    for (const [key, { domain }] of this.#given) {
      if (scaleIn(this.domains, domain) !== scaleIn(before, domain)) this.#given.delete(key);
    }
    const merit = ({ model, scale }) => 2 * Boolean(model) + Boolean(scale);
    const names = domains
      .toSorted((a, b) => merit(b) - merit(a) || b.ratings - a.ratings)
      .map(({ name }) => name);
    if (!this.domains.has(this.source)) this.source = names[0];
    if (!this.domains.has(this.target))
      this.target = names.find((name) => name !== this.source) ?? this.source;
  }

  scaleOf(domain) {
    return this.domains.get(domain)?.scale ?? null;
  }

  /** Those given here, the newest first, and then the stored ones that they do not cover, the best first. */
  get ratings() {
    const stored = this.#stored.filter(({ domain, item }) => !this.#given.has(keyOf(domain, item)));
    return [...[...this.#given.values()].reverse(), ...stored];
  }

  get hasGiven() {
    return this.#given.size > 0;
  }

  givenTo(domain, item) {
    return this.#given.get(keyOf(domain, item));
  }

  /** The fields that POST /recommend and POST /explain share. */
  get question() {
    const ratings = [...this.#given.values()].map(({ domain, item, rating }) => ({ domain, item, rating }));
    return { user: this.user, ratings, target: this.target, source: this.everyDomain ? [] : [this.source] };
  }

  choose(choices) {
    Object.assign(this, choices);
    this.#changed();
  }

  become(user, stored) {
    this.#given.clear();
    this.#stored = stored.toSorted((a, b) => (b.rating ?? 0) - (a.rating ?? 0));
    this.choose({ user });
  }

  rate(domain, { item, title }, rating) {
    this.#given.set(keyOf(domain, item), { domain, item, title, rating, given: true });
    this.#changed();
  }

  unrate(domain, item) {
    this.#given.delete(keyOf(domain, item));
    this.#changed();
  }

  startOver() {
    this.become(null, []);
  }

  /** Calls `listener` now, and after every change until `signal` ends it. */
  watch(listener, signal) {
    this.addEventListener("change", listener, { signal });
    listener();
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}

const keyOf = (domain, item) => `${domain} ${item}`;
