-- Name the sites with a price of at least 30.
SELECT name FROM sites WHERE price >= 30;

-- Name the campers under the age of 28.
SELECT name FROM campers WHERE age < 28;

-- Show the name and price of sites with beach terrain.
SELECT name, price FROM sites WHERE terrain = 'beach';

-- How many bookings are for more than 2 tents?
SELECT COUNT(*) FROM bookings WHERE tents > 2;

-- What is the average age of the campers?
SELECT AVG(age) FROM campers;

-- Give the total tents booked in summer.
SELECT SUM(tents) FROM bookings WHERE season = 'summer';

-- Find the highest price of a forest site.
SELECT MAX(price) FROM sites WHERE terrain = 'forest';

-- List the different terrains of the sites.
SELECT DISTINCT terrain FROM sites;

-- How many distinct clubs do campers belong to?
SELECT COUNT(DISTINCT club) FROM campers;

-- List site names from most to least expensive.
SELECT name FROM sites ORDER BY price DESC;

-- Name the 2 youngest campers, youngest first.
SELECT name FROM campers ORDER BY age ASC LIMIT 2;

-- Show each season and its number of bookings.
SELECT season, COUNT(*) FROM bookings GROUP BY season;

-- Which clubs have at least 2 campers?
SELECT club FROM campers GROUP BY club HAVING COUNT(*) >= 2;

-- Name the sites with no shower.
SELECT name FROM sites WHERE shower IS NULL;

-- List the site names that start with 'Pine'.
SELECT name FROM sites WHERE name LIKE 'Pine%';

-- Name the campers aged from 21 to 35.
SELECT name FROM campers WHERE age BETWEEN 21 AND 35;

-- Name the forest sites priced at 25 or less.
SELECT name FROM sites WHERE terrain = 'forest' AND price <= 25;

-- Name the campers in the scouts club or older than 47.
SELECT name FROM campers WHERE club = 'scouts' OR age > 47;

-- Show each booking's id and its site's name.
SELECT bookings.id, name FROM bookings JOIN sites ON site_id = sites.id;

-- For each spring booking, give the camper's name.
SELECT name FROM campers JOIN bookings ON campers.id = camper_id WHERE season = 'spring';

-- List site names with booked seasons, keeping sites never booked.
SELECT name, season FROM sites LEFT JOIN bookings ON sites.id = site_id;

-- Name the sites priced below the average.
SELECT name FROM sites WHERE price < (SELECT AVG(price) FROM sites);

-- Name the campers who have no bookings.
SELECT name FROM campers WHERE id NOT IN (SELECT camper_id FROM bookings);

-- Give the ids of bookings by campers in the hikers club.
SELECT bookings.id FROM bookings JOIN campers ON camper_id = campers.id WHERE club = 'hikers';
