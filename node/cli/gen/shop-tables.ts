// The tables of `gen shop`, as DuckDB queries. Every value is a hash of its row's number, so any range of rows can be
// made alone, and tables agree with each other without a join.

/** What one order takes in Parquet, with its items and its share of the customers and products. */
export const BYTES_PER_ORDER = 38

export interface Table {
  name: string
  /** Its ids run from 1 to this. */
  ids: number
  /** Gives the rows for the ids that are in `ids(id)`. */
  select: string
}

export interface Shop {
  /** Statements that define what the tables' queries call. */
  macros: string
  tables: Table[]
}

const CUSTOMERS = `
  SELECT
    id AS customer_id,
    pick(['Ada', 'Bruno', 'Chen', 'Dara', 'Élodie', 'Farid', 'Grace', 'Hiro', 'Inês', 'Jon', 'Kofi', 'Lena'],
      draw(id, 'first name')) || ' ' || surname(id) AS name,
    CASE WHEN draw(id, 'email') < 0.9 THEN lower(surname(id)) || id || '@mail.example' END AS email,
    pick(['US', 'DE', 'GB', 'FR', 'JP', 'BR', 'IN', 'CA', 'ES', 'IT', 'MX', 'NL', 'SE', 'PL', 'KE', 'NZ', NULL],
      skewed(id, 'country')) AS country,
    pick(['consumer', 'business', 'school', 'government'], skewed(id, 'segment')) AS segment,
    DATE '2018-01-01' + below(5 * 365, draw(id, 'signed up'))::INTEGER AS signed_up_on,
    CASE WHEN id > 1 AND draw(id, 'is referred') < 0.2 THEN 1 + below(id - 1, draw(id, 'referrer')) END AS referred_by
  FROM ids`

const PRODUCTS = `
  SELECT
    id AS product_id,
    pick(['Small', 'Large', 'Classic', 'Folding', 'Organic', 'Steel', 'Wooden', 'Wireless'], draw(id, 'style'))
      || ' ' || pick(['lamp', 'kettle', 'chair', 'jacket', 'puzzle', 'speaker', 'planter', 'notebook'], draw(id, 'thing'))
      || ' no. ' || id AS name,
    pick(['home', 'clothing', 'electronics', 'kitchen', 'toys', 'garden', 'sports', 'office', 'health', 'pets'],
      skewed(id, 'category')) AS category,
    CASE WHEN draw(id, 'has brand') < 0.85 THEN surname(below(300, skewed(id, 'brand'))) || ' & Co' END AS brand,
    money(price_cents(id)) AS price,
    CASE WHEN draw(id, 'is weighed') < 0.95 THEN 0.05 + 20 * skewed(id, 'weight') END AS weight_kg
  FROM ids`

/** 3% are by guests, and a tenth by customer 1. The last tenth of the customers have never ordered. */
const ORDERS = `
  SELECT
    id AS order_id,
    CASE
      WHEN draw(id, 'buyer') < 0.03 THEN NULL
      WHEN draw(id, 'buyer') < 0.13 THEN 1
      ELSE 1 + below(0.9 * customer_count(), draw(id, 'customer') * draw(id, 'loyalty'))
    END AS customer_id,
    TIMESTAMP '2023-01-01' + to_seconds(below(1096 * 86400, (id - draw(id, 'time')) / order_count())) AS ordered_at,
    CASE
      WHEN draw(id, 'status') < 0.86 THEN 'delivered'
      WHEN draw(id, 'status') < 0.93 THEN 'returned'
      WHEN draw(id, 'status') < 0.98 THEN 'cancelled'
      ELSE 'pending'
    END AS status,
    CASE WHEN status IN ('delivered', 'returned')
      THEN ordered_at::DATE + below(14, skewed(id, 'delay'))::INTEGER
    END AS shipped_on,
    pick(['web', 'app', 'store', 'phone'], skewed(id, 'channel')) AS channel,
    CASE WHEN draw(id, 'has coupon') < 0.15 THEN 'SAVE' || (100 + below(400, skewed(id, 'coupon'))) END AS coupon,
    money(list_sum([line_cents(item(id, line)) FOR line IN lines(id)])) AS total,
    CASE WHEN draw(id, 'has note') < 0.2 THEN
      pick(['Please ring twice', 'Leave it at the back door', 'A gift, so no receipt', 'Urgent: needed by Friday',
        'Call before you come', 'Don''t bend'], draw(id, 'note')) || '. Ask for ' || surname(id)
    END AS note
  FROM ids`

const ITEMS = `
  SELECT
    id AS order_id,
    line::INTEGER AS line_number,
    product(item(id, line)) AS product_id,
    quantity(item(id, line))::INTEGER AS quantity,
    money(price_cents(product_id)) AS unit_price,
    (nullif(percent_off(item(id, line)), 0) * 0.01)::DECIMAL(3, 2) AS discount
  FROM (SELECT id, unnest(lines(id)) AS line FROM ids)`

export function shopOf(orders: number, seed: number): Shop {
  const customers = Math.ceil(orders / 10)
  const products = Math.ceil(orders / 50)
  // `draw` gives a fraction from 0 up to 1, unrelated for each purpose, and `skewed` one that is mostly near 0. They
  // use only exact arithmetic, so that every machine makes the same data.
  const macros = `
    CREATE MACRO order_count() AS ${orders};
    CREATE MACRO customer_count() AS ${customers};
    CREATE MACRO draw(id, purpose) AS (hash(xor(id::UBIGINT, hash(purpose || ${seed}))) >> 11)::DOUBLE / ${2 ** 53};
    CREATE MACRO skewed(id, purpose) AS draw(id, purpose) * draw(id, purpose) * draw(id, purpose);
    CREATE MACRO below(bound, fraction) AS floor(bound * fraction)::BIGINT;
    CREATE MACRO pick(choices, fraction) AS choices[1 + below(len(choices), fraction)];
    CREATE MACRO money(cents) AS (cents::BIGINT * 0.01)::DECIMAL(9, 2);
    CREATE MACRO surname(id) AS
      pick(['Ab', 'Bel', 'Cor', 'Dun', 'Fer', 'Gal', 'Har', 'Kim', 'Lor', 'Mor', 'Nak', 'Ros'], draw(id, 'start'))
      || pick(['a', 'e', 'i', 'o', 'an', 'el', 'in', 'or'], draw(id, 'middle'))
      || pick(['son', 'ez', 'ski', 'ton', 'mura', 'berg', 'ni', 'wu'], draw(id, 'end'));
    CREATE MACRO price_cents(product_id) AS 99 + 100 * below(400, skewed(product_id, 'price'));
    CREATE MACRO lines(order_id) AS range(1, 2 + below(6, skewed(order_id, 'lines')));
    CREATE MACRO item(order_id, line) AS 8 * order_id + line;
    CREATE MACRO product(item_id) AS 1 + below(${products}, skewed(item_id, 'product') * draw(item_id, 'fashion'));
    CREATE MACRO quantity(item_id) AS 1 + below(5, skewed(item_id, 'quantity'));
    CREATE MACRO percent_off(item_id) AS 5 * below(7, skewed(item_id, 'discount'));
    CREATE MACRO line_cents(item_id) AS
      quantity(item_id) * price_cents(product(item_id)) * (100 - percent_off(item_id)) // 100`
  return {
    macros,
    tables: [
      { name: 'customers', ids: customers, select: CUSTOMERS },
      { name: 'products', ids: products, select: PRODUCTS },
      { name: 'orders', ids: orders, select: ORDERS },
      { name: 'items', ids: orders, select: ITEMS },
    ],
  }
}
