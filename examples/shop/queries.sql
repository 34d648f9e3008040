-- The names of all customers.
SELECT name FROM customers;
-- How many customers are there?
SELECT COUNT(*) FROM customers;
-- The names of customers in Leeds.
SELECT name FROM customers WHERE city = 'Leeds';
-- The distinct cities of customers.
SELECT DISTINCT city FROM customers;
-- The names of customers with no city.
SELECT name FROM customers WHERE city IS NULL;
-- The names of customers who joined after 2023-01-01.
SELECT name FROM customers WHERE joined > '2023-01-01';
-- Each city with its number of customers.
SELECT city, COUNT(*) FROM customers GROUP BY city;
-- Customer names in alphabetical order.
SELECT name FROM customers ORDER BY name;
-- The earliest date on which a customer joined.
SELECT MIN(joined) FROM customers;
-- The names of customers in York or Hull.
SELECT name FROM customers WHERE city = 'York' OR city = 'Hull';
-- The title and price of every product.
SELECT title, price FROM products;
-- The titles of products that cost more than 50.
SELECT title FROM products WHERE price > 50;
-- The highest price of a product.
SELECT MAX(price) FROM products;
-- The average price in the paint aisle.
SELECT AVG(price) FROM products WHERE aisle = 'paint';
-- The total stock of all products.
SELECT SUM(stock) FROM products;
-- The titles of the 3 most expensive products.
SELECT title FROM products ORDER BY price DESC LIMIT 3;
-- The titles of products with a stock under 5.
SELECT title FROM products WHERE stock < 5;
-- Each aisle with its lowest price.
SELECT aisle, MIN(price) FROM products GROUP BY aisle;
-- Aisles with more than 6 products.
SELECT aisle FROM products GROUP BY aisle HAVING COUNT(*) > 6;
-- The titles of garden products that cost at most 20.
SELECT title FROM products WHERE aisle = 'garden' AND price <= 20;
-- The titles of products dearer than the average.
SELECT title FROM products WHERE price > (SELECT AVG(price) FROM products);
-- How many orders are there?
SELECT COUNT(*) FROM orders;
-- The largest quantity in an order.
SELECT MAX(quantity) FROM orders;
-- The ids of orders for at least 4 items.
SELECT id FROM orders WHERE quantity >= 4;
-- The date of the latest order.
SELECT MAX(placed) FROM orders;
-- Each product id with the total quantity ordered.
SELECT product_id, SUM(quantity) FROM orders GROUP BY product_id;
-- How many different customers have ordered?
SELECT COUNT(DISTINCT customer_id) FROM orders;
-- The names of customers who have never ordered.
SELECT name FROM customers WHERE id NOT IN (SELECT customer_id FROM orders);
-- The product title and quantity of every order.
SELECT title, quantity FROM orders JOIN products ON products.id = product_id;
-- The customer name and date of every order.
SELECT name, placed FROM orders JOIN customers ON customers.id = customer_id;
