-- Name the animals with a weight of 150 or more.
SELECT name FROM animals WHERE weight >= 150;

-- Name the barns built before 2000.
SELECT name FROM barns WHERE built < 2000;

-- Give the name and capacity of barns not made of wood.
SELECT name, capacity FROM barns WHERE material != 'wood';

-- How many animals are in barn 1?
SELECT COUNT(*) FROM animals WHERE barn_id = 1;

-- Find the mean capacity of the barns.
SELECT AVG(capacity) FROM barns;

-- What is the greatest weight of a goat?
SELECT MAX(weight) FROM animals WHERE species = 'goat';

-- Total the capacity of barns built after 1994.
SELECT SUM(capacity) FROM barns WHERE built > 1994;

-- List each animal species once.
SELECT DISTINCT species FROM animals;

-- List the distinct materials of barns with a capacity over 25.
SELECT DISTINCT material FROM barns WHERE capacity > 25;

-- Show animal names and weights, lightest first.
SELECT name, weight FROM animals ORDER BY weight ASC;

-- Name the 3 barns with the largest capacity, largest first.
SELECT name FROM barns ORDER BY capacity DESC LIMIT 3;

-- Show each species and its total weight.
SELECT species, SUM(weight) FROM animals GROUP BY species;

-- Which species have exactly 2 animals?
SELECT species FROM animals GROUP BY species HAVING COUNT(*) = 2;

-- How many animals have a tag?
SELECT COUNT(*) FROM animals WHERE tag IS NOT NULL;

-- Give the species of each animal whose name starts with B.
SELECT species FROM animals WHERE name LIKE 'B%';

-- Name the barns with a capacity from 25 to 40.
SELECT name FROM barns WHERE capacity BETWEEN 25 AND 40;

-- Name the goats that have no tag.
SELECT name FROM animals WHERE species = 'goat' AND tag IS NULL;

-- Name the animals whose species is cow or pig.
SELECT name FROM animals WHERE species = 'cow' OR species = 'pig';

-- Show each animal's species and its barn's name.
SELECT species, barns.name FROM animals JOIN barns ON barn_id = barns.id;

-- Name the animals kept in steel barns.
SELECT animals.name FROM animals JOIN barns ON barn_id = barns.id WHERE material = 'steel';

-- List barn names with each animal's species, including empty barns.
SELECT barns.name, species FROM barns LEFT JOIN animals ON barns.id = barn_id;

-- Name the animals that have the minimum weight.
SELECT name FROM animals WHERE weight = (SELECT MIN(weight) FROM animals);

-- Name the barns that hold any animal.
SELECT name FROM barns WHERE id IN (SELECT barn_id FROM animals);

-- Count the animals in barns built in 2012 or later.
SELECT COUNT(*) FROM animals JOIN barns ON barn_id = barns.id WHERE built >= 2012;
