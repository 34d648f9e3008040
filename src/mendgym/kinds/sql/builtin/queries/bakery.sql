-- List the names of cakes priced above 20.
SELECT name FROM cakes WHERE price > 20;

-- Which buyers are aged 40 or younger? Give their names.
SELECT name FROM buyers WHERE age <= 40;

-- Show the name and price of each lemon cake.
SELECT name, price FROM cakes WHERE flavor = 'lemon';

-- How many orders have the status 'paid'?
SELECT COUNT(*) FROM orders WHERE status = 'paid';

-- What is the average cake price?
SELECT AVG(price) FROM cakes;

-- Find the highest age among buyers in York.
SELECT MAX(age) FROM buyers WHERE town = 'York';

-- Give the total quantity of 'open' orders.
SELECT SUM(quantity) FROM orders WHERE status = 'open';

-- List the different cake flavors.
SELECT DISTINCT flavor FROM cakes;

-- How many different towns do buyers live in?
SELECT COUNT(DISTINCT town) FROM buyers;

-- List buyer names from oldest to youngest.
SELECT name FROM buyers ORDER BY age DESC;

-- Name the 3 cheapest cakes, cheapest first.
SELECT name FROM cakes ORDER BY price ASC LIMIT 3;

-- Show each flavor and its number of cakes.
SELECT flavor, COUNT(*) FROM cakes GROUP BY flavor;

-- Which towns have at least 2 buyers?
SELECT town FROM buyers GROUP BY town HAVING COUNT(*) >= 2;

-- Name the cakes that have no topping.
SELECT name FROM cakes WHERE topping IS NULL;

-- List the buyer names that start with A.
SELECT name FROM buyers WHERE name LIKE 'A%';

-- Give the ids of orders with a quantity from 2 to 4.
SELECT id FROM orders WHERE quantity BETWEEN 2 AND 4;

-- Name the cocoa cakes priced below 30.
SELECT name FROM cakes WHERE flavor = 'cocoa' AND price < 30;

-- Name the buyers who live in Bath or are older than 52.
SELECT name FROM buyers WHERE town = 'Bath' OR age > 52;

-- Show each order's id with its cake's name.
SELECT orders.id, name FROM orders JOIN cakes ON cake_id = cakes.id;

-- Give the ids of orders from buyers in Leeds.
SELECT orders.id FROM orders JOIN buyers ON buyer_id = buyers.id WHERE town = 'Leeds';

-- Show every buyer's name with each order quantity, keeping buyers without orders.
SELECT name, quantity FROM buyers LEFT JOIN orders ON buyers.id = buyer_id;

-- Name the cakes priced above the average.
SELECT name FROM cakes WHERE price > (SELECT AVG(price) FROM cakes);

-- Name the cakes that were never ordered.
SELECT name FROM cakes WHERE id NOT IN (SELECT cake_id FROM orders);

-- For each order with a quantity over 3, give the cake's flavor.
SELECT flavor FROM cakes JOIN orders ON cakes.id = cake_id WHERE quantity > 3;
