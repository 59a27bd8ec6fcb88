-- Moat & Kettle, a tea merchant that supplies cafés. All of it is made up.

CREATE TABLE products (
  id       INTEGER PRIMARY KEY,
  name     TEXT NOT NULL UNIQUE,
  kind     TEXT NOT NULL CHECK (kind IN ('black', 'green', 'oolong', 'white', 'herbal', 'teaware')),
  origin   TEXT,
  price    REAL NOT NULL CHECK (price > 0),
  in_stock INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE customers (
  id      INTEGER PRIMARY KEY,
  name    TEXT NOT NULL,
  city    TEXT NOT NULL,
  country TEXT NOT NULL,
  email   TEXT,
  phone   TEXT
);

CREATE TABLE orders (
  id          INTEGER PRIMARY KEY,
  customer_id INTEGER NOT NULL REFERENCES customers (id),
  placed_on   DATE NOT NULL,
  status      TEXT NOT NULL DEFAULT 'new' CHECK (status IN ('new', 'shipped', 'delivered', 'cancelled'))
);
CREATE INDEX orders_by_customer ON orders (customer_id);

CREATE TABLE order_lines (
  order_id   INTEGER NOT NULL REFERENCES orders (id) ON DELETE CASCADE,
  product_id INTEGER NOT NULL REFERENCES products (id),
  quantity   INTEGER NOT NULL CHECK (quantity > 0),
  unit_price REAL NOT NULL,
  PRIMARY KEY (order_id, product_id)
);

CREATE TABLE reviews (
  id          INTEGER PRIMARY KEY,
  product_id  INTEGER NOT NULL REFERENCES products (id),
  customer_id INTEGER NOT NULL REFERENCES customers (id),
  stars       INTEGER NOT NULL CHECK (stars BETWEEN 1 AND 5),
  comment     TEXT
);

CREATE TABLE salaries (
  id      INTEGER PRIMARY KEY,
  job     TEXT NOT NULL,
  team    TEXT NOT NULL,
  monthly INTEGER NOT NULL
);

CREATE VIEW product_sales AS
SELECT p.name AS product, p.kind, sum(l.quantity) AS sold, round(sum(l.quantity * l.unit_price), 2) AS revenue
FROM order_lines l
JOIN orders o ON o.id = l.order_id
JOIN products p ON p.id = l.product_id
WHERE o.status <> 'cancelled'
GROUP BY p.id;

CREATE VIEW monthly_sales AS
SELECT strftime('%Y-%m', o.placed_on) AS month, count(DISTINCT o.id) AS orders, round(sum(l.quantity * l.unit_price), 2) AS revenue
FROM orders o
JOIN order_lines l ON l.order_id = o.id
WHERE o.status <> 'cancelled'
GROUP BY month;

CREATE VIEW team_costs AS
SELECT team, count(*) AS people, sum(monthly) AS monthly
FROM salaries
GROUP BY team;

INSERT INTO products (name, kind, origin, price, in_stock) VALUES
  ('Gatehouse Breakfast', 'black', 'India', 8.5, 240),
  ('Portcullis Grey', 'black', 'Sri Lanka', 9.25, 180),
  ('Jasmine Courtyard', 'green', 'China', 12, 95),
  ('Morning Sencha', 'green', 'Japan', 14.5, 60),
  ('Smoky Watchtower', 'black', 'China', 11, 42),
  ('Night Watch Chamomile', 'herbal', 'Egypt', 6.75, 130),
  ('Iron Gate Oolong', 'oolong', 'China', 18, 33),
  ('Moat Mint', 'herbal', 'Morocco', 6.25, 0),
  ('High Turret Oolong', 'oolong', 'Taiwan', 24, 12),
  ('Red Banner Rooibos', 'herbal', 'South Africa', 7, 88),
  ('Silver Pennant', 'white', 'China', 29.5, 7),
  ('Hearth Hojicha', 'green', 'Japan', 13, 51),
  ('Brass Strainer', 'teaware', NULL, 5.5, 74),
  ('Stoneware Cup', 'teaware', NULL, 12.5, 120),
  ('Cast Iron Pot', 'teaware', NULL, 48, 9),
  ('Winter Siege Chai', 'black', 'India', 10.5, 200);

INSERT INTO customers (name, city, country, email, phone) VALUES
  ('The Leaning Teapot', 'York', 'United Kingdom', 'orders@leaning-teapot.example', '+44 1632 960101'),
  ('Café Hérisson Bleu', 'Lyon', 'France', 'bonjour@herisson-bleu.example', '+33 4 65 71 01 02'),
  ('Zum Müden Drachen', 'Leipzig', 'Germany', 'hallo@mueder-drache.example', NULL),
  ('Paper Crane Books', 'Portland', 'United States', 'till@paper-crane.example', '+1 503 555 0104'),
  ('喫茶 月の橋', 'Kyoto', 'Japan', 'info@tsukinohashi.example', NULL),
  ('La Tetera Dormida', 'Valencia', 'Spain', 'hola@tetera-dormida.example', NULL),
  ('Otter & Oar', 'Halifax', 'Canada', 'galley@otter-oar.example', '+1 902 555 0107'),
  ('Platform Nine Buffet', 'Perth', 'Australia', 'buffet@platform-nine.example', '+61 8 5550 0108'),
  ('Chá do Farol', 'Porto', 'Portugal', 'ola@cha-do-farol.example', NULL),
  ('The Late Heron', 'Galway', 'Ireland', NULL, NULL),
  ('Fika på Taket', 'Malmö', 'Sweden', 'hej@fika-pa-taket.example', NULL),
  ('Second Steep', 'Wellington', 'New Zealand', 'kiaora@second-steep.example', NULL);

-- A year of orders that ends today. The remainders scatter them the same way every time.
WITH RECURSIVE counted (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM counted WHERE n < 180)
INSERT INTO orders (id, customer_id, placed_on, status)
SELECT n,
       1 + (n * n + 7 * n) % 191 * (1 + n % 3) / 3 % 11,
       date('now', -((180 - n) * (540 - n) / 270) || ' days'),
       CASE WHEN n > 176 THEN 'new' WHEN n > 170 THEN 'shipped' WHEN n % 29 = 0 THEN 'cancelled' ELSE 'delivered' END
FROM counted;

INSERT INTO order_lines (order_id, product_id, quantity, unit_price)
SELECT o.id, p.id, 1 + (o.id * 7 + p.id * 3) % (2 + 90 / CAST(p.price AS INTEGER)), p.price
FROM orders o, products p
WHERE p.id < 16 AND (p.id = 1 + o.id % 7 OR (o.id * o.id * 31 + o.id * p.id * 17 + p.id * 59) % 101 < 24 - p.id);

INSERT INTO reviews (product_id, customer_id, stars, comment) VALUES
  (1, 1, 5, 'Strong enough to open the shop by itself.'),
  (1, 8, 4, 'Survives milk, sugar and a delayed train.'),
  (2, 4, 5, 'Readers stay a chapter longer.'),
  (3, 2, 5, 'Très parfumé, jamais amer.'),
  (4, 5, 4, '香りがよく、二煎目もおいしい。'),
  (5, 7, 5, 'Like drinking a campfire. We mean that kindly.'),
  (5, 6, 2, 'A guest asked whether the kitchen was on fire.'),
  (6, 3, 4, 'Der Drache schläft jetzt durch.'),
  (8, 9, 3, 'Lovely, when it is in stock.'),
  (9, 11, 5, 'Still good on the fifth pot.'),
  (13, 10, 1, 'Lets every leaf through.'),
  (15, 1, 4, NULL);

INSERT INTO salaries (job, team, monthly) VALUES
  ('Head taster', 'Buying', 5200),
  ('Blender', 'Buying', 3900),
  ('Packer', 'Warehouse', 2800),
  ('Driver', 'Warehouse', 3000),
  ('Bookkeeper', 'Office', 3600);
