// What is being tried: the domains, perhaps a stored user, and ratings or a basket that live only in this page.

export const MIXED = "*"; // as a target: one list across every domain that has a model

export class Trial extends EventTarget {
  domains = new Map();
  kind = "person"; // or "basket"
  source = null;
  target = null;
  user = null;
  everyDomain = false; // whether ratings outside the source count too
  options = { where: [], max_per: [], diversity: 0, novelty: 0 };
  #stored = [];
  #given = new Map();
  #basket = new Map();

  /** Keeps what still fits the service's domains, and otherwise starts with the largest trained ones. */
  useDomains(domains) {
    const before = this.domains;
    this.domains = new Map(domains.map((domain) => [domain.name, domain]));
    const scaleIn = (all, name) => JSON.stringify(all.get(name)?.scale);
    for (const entries of [this.#given, this.#basket]) {
      for (const [key, { domain }] of entries) {
        if (scaleIn(this.domains, domain) !== scaleIn(before, domain)) entries.delete(key);
      }
    }
    this.#keepChoicesValid();
  }

  /** Takes the service's domains as they are now, and has every panel check what it shows. */
  follow(domains) {
    const outline = () =>
      JSON.stringify([...this.domains.values()].map(({ name, scale, model }) => [name, scale, model]));
    const before = outline();
    this.useDomains(domains);
    if (outline() !== before) this.#changed();
    this.dispatchEvent(new Event("look"));
  }

  scaleOf(domain) {
    return this.domains.get(domain)?.scale ?? null;
  }

  get isBasket() {
    return this.kind === "basket";
  }

  get canMix() {
    return !this.isBasket && this.#trained.length > 1;
  }

  /** Those given here, the newest first, and then the stored ones that they do not cover, the best first. */
  get ratings() {
    const stored = this.isBasket ? [] : this.#stored;
    const uncovered = stored.filter(({ domain, item }) => !this.#own.has(keyOf(domain, item)));
    return [...[...this.#own.values()].reverse(), ...uncovered];
  }

  get hasGiven() {
    return this.#own.size > 0;
  }

  /** The rating that counts for an item, whether it was given here or is stored. */
  ratingOf(domain, item) {
    const isIt = (entry) => entry.item === item && entry.domain === domain;
    return this.#own.get(keyOf(domain, item)) ?? (this.isBasket ? undefined : this.#stored.find(isIt));
  }

  /** The fields that POST /recommend and POST /explain share. */
  get question() {
    const ratings = [...this.#given.values()].map(({ domain, item, rating }) => ({ domain, item, rating }));
    return { user: this.user, ratings, source: this.everyDomain ? [] : [this.source] };
  }

  /** The path and the body that ask for the list. */
  get request() {
    const { user, options } = this;
    const target = this.target === MIXED ? this.#trained : this.target;
    if (!this.isBasket) return ["recommend", { ...this.question, target, ...options }];
    const items = [...this.#basket.values()].map(({ domain, item }) => ({ domain, item }));
    return ["similar", { user, items, target, ...options }];
  }

  choose(choices) {
    Object.assign(this, choices);
    this.#keepChoicesValid();
    this.#changed();
  }

  become(user, stored) {
    this.#given.clear();
    this.user = user;
    this.useStored(stored);
  }

  useStored(stored) {
    this.#stored = stored.toSorted((a, b) => (b.rating ?? 0) - (a.rating ?? 0));
    this.#changed();
  }

  rate(domain, { item, title }, rating) {
    this.#own.set(keyOf(domain, item), { domain, item, title, rating, given: true });
    this.#changed();
  }

  unrate(domain, item) {
    this.#own.delete(keyOf(domain, item));
    this.#changed();
  }

  startOver() {
    this.#own.clear();
    this.become(null, []);
  }

  /** Calls `listener` now, and after every change until `signal` ends it. */
  watch(listener, signal) {
    this.addEventListener("change", listener, { signal });
    listener();
  }

  /** Calls `listener` each time that the page looks for changes in the service. */
  onLook(listener, signal) {
    this.addEventListener("look", listener, { signal });
  }

  get #own() {
    return this.isBasket ? this.#basket : this.#given;
  }

  get #trained() {
    return [...this.domains.values()].filter(({ model }) => model).map(({ name }) => name);
  }

  #keepChoicesValid() {
    const merit = ({ model, scale }) => 2 * Boolean(model) + Boolean(scale);
    const names = [...this.domains.values()]
      .toSorted((a, b) => merit(b) - merit(a) || b.ratings - a.ratings)
      .map(({ name }) => name);
    if (!this.domains.has(this.source)) this.source = names[0];
    if (!(this.target === MIXED ? this.canMix : this.domains.has(this.target)))
      this.target = names.find((name) => name !== this.source) ?? this.source;
  }

  #changed() {
    this.dispatchEvent(new Event("change"));
  }
}

const keyOf = (domain, item) => `${domain} ${item}`;
