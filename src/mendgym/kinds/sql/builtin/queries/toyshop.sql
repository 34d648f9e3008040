-- Name the toys with a stock below 12.
SELECT name FROM toys WHERE stock < 12;

-- Name the makers founded after 1975.
SELECT name FROM makers WHERE founded > 1975;

-- Give the name and country of makers not from China.
SELECT name, country FROM makers WHERE country != 'China';

-- Count the toys in the puzzle category.
SELECT COUNT(*) FROM toys WHERE category = 'puzzle';

-- What is the total stock of all toys?
SELECT SUM(stock) FROM toys;

-- Find the lowest price in the vehicle category.
SELECT MIN(price) FROM toys WHERE category = 'vehicle';

-- Give the average price of toys with a stock of 20 or more.
SELECT AVG(price) FROM toys WHERE stock >= 20;

-- Show the makers' countries without duplicates.
SELECT DISTINCT country FROM makers;

-- List the distinct categories of toys priced at most 22.
SELECT DISTINCT category FROM toys WHERE price <= 22;

-- Show toy names and prices by increasing price.
SELECT name, price FROM toys ORDER BY price ASC;

-- Name the toy with the most stock.
SELECT name FROM toys ORDER BY stock DESC LIMIT 1;

-- Show each category with its maximum price.
SELECT category, MAX(price) FROM toys GROUP BY category;

-- Which categories have a total stock above 53?
SELECT category FROM toys GROUP BY category HAVING SUM(stock) > 53;

-- Name the makers that have a slogan.
SELECT name FROM makers WHERE slogan IS NOT NULL;

-- Which toy names end with 'Car'?
SELECT name FROM toys WHERE name LIKE '%Car';

-- Name the toys priced from 15 to 30.
SELECT name FROM toys WHERE price BETWEEN 15 AND 30;

-- Name the makers from Germany founded before 1988.
SELECT name FROM makers WHERE country = 'Germany' AND founded < 1988;

-- Name the toys in the doll or puzzle category.
SELECT name FROM toys WHERE category = 'doll' OR category = 'puzzle';

-- Show each toy's name and its maker's country.
SELECT toys.name, country FROM toys JOIN makers ON maker_id = makers.id;

-- Name the toys whose maker is from Denmark.
SELECT toys.name FROM toys JOIN makers ON maker_id = makers.id WHERE country = 'Denmark';

-- List maker names with each toy's price, including makers with no toys.
SELECT makers.name, price FROM makers LEFT JOIN toys ON makers.id = maker_id;

-- Name the toys that have the maximum price.
SELECT name FROM toys WHERE price = (SELECT MAX(price) FROM toys);

-- Name the makers that make any toy.
SELECT name FROM makers WHERE id IN (SELECT maker_id FROM toys);

-- Sum the stock of toys whose maker is from Germany.
SELECT SUM(stock) FROM toys JOIN makers ON maker_id = makers.id WHERE country = 'Germany';
